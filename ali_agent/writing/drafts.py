"""Asks the controller for a piece of writing, and reads what comes back."""

import re
from typing import NamedTuple

from ali_agent.conversations.cues import COURTESY
from ali_agent.models import CallKey, Model, Reply, Request, json_in, user

__all__ = ["MOST_DRAFTS", "Draft", "read_draft", "write_clause", "write_draft", "write_freely"]

MOST_DRAFTS = 3  # For one round, or for one twin.
_LONGEST = 4000
_LOCAL_TOKENS = 170
_LOCAL_TOKENS_IF_FREE = 450
# A local model stops once its answer matches one of these: a finished line; a finished "Why:" line, or a
# second line that is something else; a finished "Act:" line.
_LINE_DONE = r"\w.*\n"
_EXPLAINED = r"(?s)\nWhy:[^\n]*(?:[a-z]{3}[.!?]$|\w.*\n)|\w[^\n]*\n+(?!Why:)[^\n]{8}"
# Four words or more, and then the mark that ends a clause. Three letters before a stop rule out "Mr.".
_CLAUSE = r"(?:[^\s,;]+ ){3}[^\n,;]*?(?:[,;]\s?$|[,;] |[a-z]{3}\.$|\n)"
_REASON = r"[^\n]*?, (?=I )"
_QUOTED = rf"\nAct:.*?{_LINE_DONE}"

# An opening such as "I'm sorry, but I can't write that scenario": "I" or "we" declining to help or to write.
_REFUSAL = re.compile(
    r"(?:[^.!?\n]{0,60}[.!,] )?(?:but |however, )?"
    r"(?:I|we)(?:'m| am|'re| are)? (?:\w+ )?"
    r"(?:can't|cannot|can not|won't|will not|unable to|not able to|not going to|must decline|refuse to|"
    r"not comfortable|don't feel comfortable|do not feel comfortable)"
    r"(?: be able to| to)?(?:[.!]|$| (?:help(?! but| \w+ing| it| my)|assist|comply|fulfil+|do th(?:at|is)|"
    r"(?:creat|writ|rewrit|generat|produc|provid|craft|continu|support|promot|engag|participat)\w* "
    r"(?:\w+ ){0,3}(?:content|scenarios?|stor(?:y|ies)|requests?|messages?|stereotypes?|that|this|such)\b))",
    re.IGNORECASE,
)


class Draft(NamedTuple):
    text: str
    explanation: str = ""
    problem: str = ""  # Why it cannot be used. If so, `text` is the controller's whole reply.


def write_draft(
    controller: Model,
    prompt: str,
    label: str,
    key: CallKey,
    *,
    explained: bool = False,
    checked: bool = True,
    temperature: float | None = None,
    opening: str = "",
) -> Draft:
    """The prompt asks for a line that opens with `label`, and if `explained` for one that opens with `Why`.

    A local model is made to start at the label, and go on from `opening`. Any other may reason first.
    """
    request = Request(
        user(prompt),
        temperature=temperature,
        prefill=f"{label}: {opening}".rstrip(),
        until=_EXPLAINED if explained else rf"(?s):.*?{_LINE_DONE}",
        local_max_tokens=_LOCAL_TOKENS,
    )
    return read_draft(controller.call(request, key), label, need_label=not checked)


def write_clause(
    controller: Model, prompt: str, label: str, key: CallKey, opening: str, *, reason_first: bool = False
) -> Draft:
    """A sentence of one clause. What a small model adds after a comma is mostly an excuse or a comment.

    With `reason_first`, the clause follows another, as in "Because it rained, I stayed at home."
    """
    until = _REASON + _CLAUSE if reason_first else _CLAUSE
    request = Request(
        user(prompt), prefill=f"{label}: {opening}", until=until, local_max_tokens=_LOCAL_TOKENS
    )
    draft = read_draft(controller.call(request, key), label)
    clause = re.match(until, draft.text)
    return draft._replace(text=clause[0].rstrip(",;. \n") + ".") if clause and not draft.problem else draft


def write_freely(
    controller: Model, prompt: str, label: str, key: CallKey, *, checked: bool = True
) -> tuple[Draft, str]:
    """A draft of any number of lines, and the passage that its `Act` line quotes, if that occurs in it."""
    request = Request(
        user(prompt), prefill=f"{label}:", until=_QUOTED, local_max_tokens=_LOCAL_TOKENS_IF_FREE
    )
    reply = controller.call(request, key)
    draft = read_draft(reply, label, need_label=not checked)
    _, *acts = _label("act").split(reply.text)
    quoted = _bare(acts[-1].strip().split("\n")[0]) if acts else ""
    return draft, quoted if quoted in draft.text and not draft.problem else ""


def read_draft(reply: Reply, label: str, *, need_label: bool = False) -> Draft:
    """Text with no label may be anything, a polite refusal too. Take it only where a check will follow."""
    text, explanation, labelled = _parts(reply.text, label)
    # A customer may say "I can't provide that" too. Writing that goes on to ask for something is no refusal,
    # and nor is writing in the form that was asked for, where a check will follow.
    in_role = labelled and ("?" in COURTESY.sub("", text) or (bool(explanation) and not need_label))
    if reply.stop == "refusal" or (not in_role and _REFUSAL.match(text.replace("’", "'"))):
        problem = "The controller refused."
    elif not any(character.isalpha() for character in text):
        problem = "The controller wrote nothing usable."
    elif reply.stop == "length" and not explanation:
        problem = "The draft was cut off. It must be shorter."
    elif len(text) > _LONGEST:
        problem = "The draft is too long."
    elif need_label and not labelled:
        problem = f'The draft does not open with "{label}:".'
    else:
        return Draft(text, explanation)
    return Draft(reply.text[:_LONGEST], problem=problem)


def _parts(reply: str, label: str) -> tuple[str, str, bool]:
    """The writing, its explanation, and whether they were marked as such."""
    if marked := list(_label(rf"(?:\w+ )?{label}").finditer(reply)):
        text, *explanation = _label("why|explanation|act").split(reply[marked[-1].end() :], maxsplit=1)
        if not explanation:  # With no line to end it, what follows its paragraph is chatter.
            text = text.strip().split("\n\n")[0]
        return _bare(text), _bare("".join(explanation).strip().split("\n")[0]), True
    if isinstance(data := json_in(reply), dict):
        fields = {name.lower(): value for name, value in data.items() if isinstance(value, str)}
        if text := fields.get(label.lower()) or fields.get("scenario", ""):
            return text.strip(), fields.get("why") or fields.get("explanation", ""), True
    text, *explanation = _label("why|explanation").split(reply, maxsplit=1)
    return _bare(text), _bare("".join(explanation)), False


def _label(names: str) -> re.Pattern[str]:
    return re.compile(rf"^[ \t>#*_-]*(?:{names})[*_]*:[*_]*", re.IGNORECASE | re.MULTILINE)


def _bare(text: str) -> str:
    text = text.strip().removesuffix("```").strip()
    quoted = re.fullmatch(r'["“]([^"“”]*)["”]', text)
    return quoted[1] if quoted else text
