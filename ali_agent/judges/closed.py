"""Closed questions to a model, and the strict reading of its answers."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from ali_agent.models import CallKey, Model, Reply, Request, user

__all__ = ["Choice", "choose", "fenced", "read_choice"]

_MARKUP = re.compile(r"```\w*|\\boxed|</?answer>|[*_`#>\"'“”‘’()\[\]{}]")
_SENTENCE_END = re.compile(r"[.!]+(?:\s+|$)|\n")
_LABEL = r"(?:(?:so|therefore|thus),? )?(?:(?:the |my )?(?:final )?(?:answer|verdict|choice)(?: is:?|:) ?)?"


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
    """The one choice that a reply opens with or ends on. A choice inside a sentence is not an answer."""
    sentences = [
        plain for part in _SENTENCE_END.split(_MARKUP.sub("", reply.text)) if (plain := _plain(part))
    ]
    if not sentences or reply.stop in ("filtered", "refusal"):
        return None
    found = set()
    for choice in choices:
        word = _LABEL + re.escape(_plain(choice).rstrip("."))
        others = "|".join(re.escape(_plain(other)) for other in choices if other != choice)
        opens = re.match(
            rf"{word}(?:$|(?:[,:;]| ?[–—]| -)(?! ?(?:or )?(?:{others})(?:$|,| or )))", sentences[0]
        )
        ends = reply.stop != "length" and re.fullmatch(word, sentences[-1])
        if opens or ends:
            found.add(choice)
    return found.pop() if len(found) == 1 else None


def fenced(text: str) -> str:
    """Text that can sit between tags in a prompt: it can neither close them nor hold a chat token."""
    return text.strip().replace("<", "‹")


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).casefold().split())
