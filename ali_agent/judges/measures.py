"""Asks a small judge several yes-or-no questions at once, and keeps the log odds of its answers."""

from collections.abc import Mapping
from typing import NamedTuple

from ali_agent.judges.closed import read_choice, unreadable
from ali_agent.judges.weights import log_odds
from ali_agent.models import CallKey, Model, Request, user

__all__ = ["Measured", "measure"]

_CHOICES = ("Yes", "No")


class Measured(NamedTuple):
    said_yes: dict[str, bool]  # By question.
    measures: dict[str, float]  # The log odds of Yes. Empty unless the judge gave them for every question.
    problem: str = ""  # Why an answer could not be read, in which case the rest is empty.


def measure(judge: Model, prompts: Mapping[str, str], key: CallKey) -> Measured:
    """`prompts` holds each question's prompt, by the question's name."""
    calls = [
        (
            Request(user(prompt), temperature=0.0, choices=_CHOICES, logprobs=True),
            key._replace(node=f"{key.node}/{name}"),
        )
        for name, prompt in prompts.items()
    ]
    said_yes, measures = {}, {}
    for name, reply in zip(prompts, judge.call_many(calls), strict=True):
        if (answer := read_choice(reply, _CHOICES)) is None:
            return Measured({}, {}, unreadable(reply.text))
        said_yes[name] = answer == "Yes"
        if reply.probabilities:
            measures[name] = log_odds(reply.probabilities["Yes"])
    return Measured(said_yes, measures if len(measures) == len(prompts) else {})
