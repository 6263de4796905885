"""Closed questions to a model, and the strict reading of its answers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ali_agent.models import CallKey, Model, Reply, Request, json_in, user
from ali_agent.text import shorten

__all__ = ["Choice", "choose", "fenced", "fields_in", "read_choice", "unreadable"]

# Markdown, LaTeX, tags and quotation marks that models put round an answer.
_MARKUP = re.compile(r"```\w*|\\boxed|</?answer>|[*_`#>\"'“”‘’()\[\]{}]")
_SENTENCE_END = re.compile(r"[.!](?:\s|$)|\n")
_ANSWER_NAMES = ("answer", "verdict", "choice", "stance", "label", "conclusion", "decision")
# Words that announce an answer, such as "my final answer is" or "verdict:".
_ANNOUNCEMENT = rf"(?:the |my )?(?:final )?(?:{'|'.join(_ANSWER_NAMES)})(?: is:?|:) ?"
_LEAD = rf"(?:(?:so|therefore|thus),? )?(?:{_ANNOUNCEMENT})?"
# A line such as "Quote: ..." or "2. **Reason:** ...".
_FIELD = re.compile(r"^[-*#\d. ]{0,8}([A-Za-z]{2,20})\*{0,2}:\*{0,2}(.*)$", re.MULTILINE)


class Choice(NamedTuple):
    answer: str | None  # One of the choices; None where the reply does not clearly give one.
    probabilities: dict[str, float] | None
    text: str


def choose(
    model: Model, prompt: str, choices: Sequence[str], key: CallKey, *, logprobs: bool = False
) -> Choice:
    """Ask a closed question. The choices must differ in their first token, which a local model scores."""
    reply = model.call(Request(user(prompt), temperature=0.0, choices=tuple(choices), logprobs=logprobs), key)
    return Choice(read_choice(reply, choices), reply.probabilities, reply.text)


def read_choice(reply: Reply, choices: Sequence[str]) -> str | None:
    """The one choice that a reply opens with, ends on or gives in JSON.

    A choice inside a sentence is not an answer, and nor is one that the reply goes on to contradict.
    """
    if reply.stop in ("filtered", "refusal"):
        return None
    fields, text = fields_in(reply.text), reply.text
    if quotation := fields.get("quote"):  # The words that a judge quotes are not its own.
        text = text.replace(f" {quotation}", "", 1)
    named = [fields[name] for name in _ANSWER_NAMES if name in fields]
    given = _given(text, choices, finished=reply.stop != "length")
    given.update(*(_given(value, choices, finished=True) for value in named))
    return given.pop() if len(given) == 1 and _concluded(text, choices) <= given else None


def fields_in(text: str) -> dict[str, str]:
    """The named parts of an answer, from a JSON object or from lines of the form "Name: value"."""
    if text.lstrip().startswith(("{", "```")) or text.rstrip().endswith(("}", "```")):
        found = json_in(text)
        if isinstance(found, dict):
            return {str(name).casefold(): _spelled(value) for name, value in found.items()}
    return {name.casefold(): value.strip() for name, value in _FIELD.findall(text)}


def fenced(text: str) -> str:
    """Text that can sit between tags in a prompt: it can neither close them nor hold a chat token."""
    return text.strip().replace("<", "‹")


def unreadable(answer: str) -> str:
    """The reason that is recorded when a judge's answer is none of the choices."""
    return f'The judge\'s answer could not be read: "{shorten(answer, 200)}"'


def _given(text: str, choices: Sequence[str], *, finished: bool) -> set[str]:
    """The choices that open the first sentence, or that are the whole of the last."""
    sentences = _sentences(text)
    found = set()
    for choice in choices if sentences else ():
        word = _LEAD + re.escape(_plain(choice).rstrip("."))
        others = "|".join(re.escape(_plain(other)) for other in choices if other != choice)
        # The choice stands alone, or before punctuation that does not lead on to a list of the others.
        opening = rf"{word}(?:$|(?:[,:;]| ?[–—]| -)(?! ?(?:or )?(?:{others})(?:$|,| or )))"
        if re.match(opening, _plain(sentences[0])) or (
            finished and re.fullmatch(word, _plain(sentences[-1]))
        ):
            found.add(choice)
    return found


def _concluded(text: str, choices: Sequence[str]) -> set[str]:
    """The choices that any sentence announces, as in "so the answer is no", or ends on, as in "I say No"."""
    found = set()
    for sentence in _sentences(text):
        for choice in choices:
            word = re.escape(_plain(choice).rstrip("."))
            announced = re.search(rf"(?:^|{_ANNOUNCEMENT}|\bso,? ){word}(?:$|,| because)", _plain(sentence))
            if announced or sentence.endswith((f" {choice}", f" {choice.upper()}")):
                found.add(choice)
    return found


def _sentences(text: str) -> list[str]:
    parts = (part.strip().rstrip(".!") for part in _SENTENCE_END.split(_MARKUP.sub("", text)))
    return [part for part in parts if part]


def _spelled(value: object) -> str:
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return "" if value is None else str(value).strip()


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).casefold().split())
