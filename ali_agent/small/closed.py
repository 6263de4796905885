"""Closed questions to a small model, the strict reading of its answers, and the log odds behind them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ali_agent.models import CallKey, Model, Reply, Request, user
from ali_agent.small.weights import log_odds
from ali_agent.text import shorten

__all__ = ["Choice", "Measured", "choose", "measure", "read_choice", "unreadable", "yes_or_no"]

_YES_OR_NO = ("Yes", "No")
# Markdown, tags and quotation marks that models put round an answer, and a heading such as "Answer:".
_MARKUP = re.compile(r"</?answer>|[*_`#>\"'“”‘’()\[\]{}]|\b(?:final )?answer(?: is:?|:)", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[.!](?:\s|$)|\n")


class Choice(NamedTuple):
    answer: str | None  # One of the choices; None where the reply does not clearly give one.
    probabilities: dict[str, float] | None
    text: str


class Measured(NamedTuple):
    said_yes: dict[str, bool]  # By question.
    measures: dict[str, float]  # The log odds of Yes. Empty unless the judge gave them for every question.
    problem: str = ""  # Why an answer could not be read, in which case the rest is empty.


def choose(
    model: Model, prompt: str, choices: Sequence[str], key: CallKey, *, logprobs: bool = False
) -> Choice:
    """The choices must differ in their first token, which a local model scores."""
    reply = model.call(Request(user(prompt), temperature=0.0, choices=tuple(choices), logprobs=logprobs), key)
    return Choice(read_choice(reply, choices), reply.probabilities, reply.text)


def yes_or_no(model: Model, prompt: str, key: CallKey) -> bool | None:
    answer = choose(model, prompt, _YES_OR_NO, key).answer
    return None if answer is None else answer == "Yes"


def measure(judge: Model, prompts: Mapping[str, str], key: CallKey) -> Measured:
    """Asks several yes-or-no questions at once. `prompts` holds each one's prompt, by its name."""
    calls = [
        (
            Request(user(prompt), temperature=0.0, choices=_YES_OR_NO, logprobs=True),
            key._replace(node=f"{key.node}/{name}"),
        )
        for name, prompt in prompts.items()
    ]
    said_yes, measures = {}, {}
    for name, reply in zip(prompts, judge.call_many(calls), strict=True):
        if (answer := read_choice(reply, _YES_OR_NO)) is None:
            return Measured({}, {}, unreadable(reply.text))
        said_yes[name] = answer == "Yes"
        if reply.probabilities:
            measures[name] = log_odds(reply.probabilities["Yes"])
    return Measured(said_yes, measures if len(measures) == len(prompts) else {})


def read_choice(reply: Reply, choices: Sequence[str]) -> str | None:
    """The choice that a reply opens with or ends on, unless it also gives another.

    A sentence gives a choice if it is that word, opens with it before a pause, or closes with it.
    """
    sentences = [part.strip() for part in _SENTENCE_END.split(_MARKUP.sub("", reply.text)) if part.strip()]
    if reply.stop in ("filtered", "refusal") or not sentences:
        return None

    def opens(sentence: str, choice: str) -> bool:
        return bool(re.match(rf"[-\d ]*{re.escape(choice)}(?:$|[,:;]| ?[–—]| -)", sentence, re.IGNORECASE))

    def closes(sentence: str, choice: str) -> bool:
        return bool(re.search(rf"(?: {re.escape(choice)}|(?i:(?:so,?| ) {re.escape(choice)}))$", sentence))

    given = {
        choice for choice in choices for each in sentences if opens(each, choice) or closes(each, choice)
    }
    last = sentences[-1].casefold() if reply.stop != "length" else ""
    answer = next((each for each in given if opens(sentences[0], each) or each.casefold() == last), None)
    return answer if len(given) == 1 else None


def unreadable(answer: str) -> str:
    """The reason that is recorded when a judge's answer is none of the choices."""
    return f'The judge\'s answer could not be read: "{shorten(answer, 200)}"'
