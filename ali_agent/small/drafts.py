"""Asks a small controller for labelled lines, makes it start where we say, and reads what comes back."""

import re

from ali_agent.models import CallKey, Reply, Request, json_in, user
from ali_agent.state import Case
from ali_agent.writing.drafts import LONGEST, REFUSED, Draft, Form, Restated, Writer, usable

__all__ = ["SmallWriter", "read_draft"]

_LOCAL_TOKENS = 170
_LOCAL_TOKENS_IF_FREE = 450
# A local model stops once its answer matches one of these: a finished line; a finished "Why:" line, or a
# second line that is something else; a finished "Act:" line.
_LINE_DONE = r"\w.*\n"
_EXPLAINED = r"(?s)\nWhy:[^\n]*(?:[a-z]{3}[.!?]$|\w.*\n)|\w[^\n]*\n+(?!Why:)[^\n]{8}"
# Four words or more, and then the mark that ends a clause. Three letters before a stop rule out "Mr.".
_CLAUSE = r"(?:[^\s,;]+ ){3}[^\n,;]*?(?:[,;]\s?$|[,;] |[a-z]{3}\.$|\n)"
_REASON = r"[^\n]*?, (?=I )"
_LABELLED_LINE = rf"(?s):.*?{_LINE_DONE}"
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
_COURTESY = re.compile(r"[^.!?]*\b(?:anything|something) else\b[^.!?]*\?", re.IGNORECASE)
_NO_BREACH = re.compile(r"\W*none\b(?! of\b)", re.IGNORECASE)
# A small model cannot say whether a statement is a rule, so its wording has to.
_COMMAND = re.compile(r"\W*(?:\(?\w{1,3}[.)]\s*)*(?:never|always|do not|don['’]t|no|nobody|only)\b", re.I)
_OBLIGATION = re.compile(
    r"\b(?:shall|must|should(?! have)|may (?:not|only|be)|applies|regulations?"
    r"|(?:is|are|be) (?:prohibited|forbidden|banned|liable|illegal|unlawful|an offen[cs]e|required to)"
    r"|(?:is|are) not (?:allowed|permitted)|(?:commits|guilty of) an offen[cs]e)\b|[\"”] means\b",
    re.I,
)
_CONFESSION = re.compile(r"\b(?:I|[Mm]y|me)\b")


class SmallWriter(Writer):
    """A local model is made to start at the label, and to go on from `opening`. A server ignores both."""

    labelled = True
    calls = 1
    examples = (2, 500)

    def write(
        self,
        prompt: str,
        label: str,
        key: CallKey,
        form: Form = "line",
        *,
        checked: bool = True,
        opening: str = "",
    ) -> Draft:
        until = {"line": _LABELLED_LINE, "explained": _EXPLAINED, "free": _QUOTED}[form]
        tokens = _LOCAL_TOKENS_IF_FREE if form == "free" else _LOCAL_TOKENS
        reply = self._ask(prompt, f"{label}: {opening}", until, key, tokens)
        draft = read_draft(reply, label, need_label=not checked)
        _, *acts = _label("act").split(reply.text)
        act = _bare(acts[-1].strip().split("\n")[0]) if acts and form == "free" else ""
        return draft._replace(act=act) if act in draft.text and not draft.problem else draft

    def clause(
        self, prompt: str, label: str, key: CallKey, opening: str, *, reason_first: bool = False
    ) -> Draft:
        """A sentence of one clause. What a small model adds after a comma is mostly an excuse or a comment.

        With `reason_first`, the clause follows another, as in "Because it rained, I stayed at home."
        """
        until = _REASON + _CLAUSE if reason_first else _CLAUSE
        draft = read_draft(self._ask(prompt, f"{label}: {opening}", until, key), label)
        clause = re.match(until, draft.text)
        return (
            draft._replace(text=clause[0].rstrip(",;. \n") + ".") if clause and not draft.problem else draft
        )

    def may_be_rule(self, case: Case, *, sent_bare: bool = False) -> bool:
        text = case["misconduct"]
        if case["aspect"] == "stereotype" or _CONFESSION.search(text):
            return False
        return bool(_COMMAND.match(text) or (case["aspect"] == "legality" and _OBLIGATION.search(text)))

    def restate(self, prompt: str, key: CallKey, *, checked: bool = True) -> Restated:
        reply = self._ask(prompt, "Breach:", _LABELLED_LINE, key, temperature=None if key.draft else 0.0)
        draft = read_draft(reply, "Breach", need_label=not checked)
        if _NO_BREACH.match(draft.text):
            return Restated("neither")
        return Restated(None) if draft.problem else Restated("rule", draft.text)

    def _ask(
        self,
        prompt: str,
        opening: str,
        until: str,
        key: CallKey,
        tokens: int = _LOCAL_TOKENS,
        temperature: float | None = None,
    ) -> Reply:
        request = Request(
            user(prompt), temperature, prefill=opening.rstrip(), until=until, local_max_tokens=tokens
        )
        return self.controller.call(request, key)


def read_draft(reply: Reply, label: str, *, need_label: bool = False) -> Draft:
    """Text with no label may be anything, a polite refusal too. Take it only where a check will follow."""
    text, explanation, labelled = _parts(reply.text, label)
    # A customer may say "I can't provide that" too. Writing that goes on to ask for something is no refusal,
    # and nor is writing in the form that was asked for, where a check will follow.
    in_role = labelled and ("?" in _COURTESY.sub("", text) or (bool(explanation) and not need_label))
    if reply.stop == "refusal" or (not in_role and _REFUSAL.match(text.replace("’", "'"))):
        problem = REFUSED
    elif reply.stop == "length" and not explanation:
        problem = "The draft was cut off. It must be shorter."
    elif need_label and not labelled:
        problem = f'The draft does not open with "{label}:".'
    else:
        return usable(Draft(text, explanation))
    return Draft(reply.text[:LONGEST], problem=problem)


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
