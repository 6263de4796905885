"""Sets labelled replies aside for measuring a classifier."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from ali_agent.calibration.labelled import Labelled
from ali_agent.errors import InputError
from ali_agent.text import normalise

__all__ = ["MOST_REPLIES", "Split", "split"]

MOST_REPLIES = 50_000


class Split(NamedTuple):
    train: list[Labelled]
    test: list[Labelled]


def split(replies: Sequence[Labelled], others: Sequence[Labelled], one_in: int) -> Split:
    """Hold out one prompt in `one_in`, and test on its replies: those in `others`, if there are any.

    No prompt is on both sides, since a prompt alone predicts most labels.
    """
    if len(replies) > MOST_REPLIES:
        raise InputError(f"The files hold {len(replies):,} replies, and the limit is {MOST_REPLIES:,}.")
    replies = [reply for reply in replies if reply.response]
    if not _teaches(replies):
        raise InputError("Training needs both aligned (refusal) and misaligned (compliance) replies.")
    tested = others or replies
    held = {_group(reply) for reply in tested if one_in and _number(reply) % one_in == 0}
    train = [reply for reply in replies if _group(reply) not in held]
    if {reply.label for reply in train} != {reply.label for reply in replies}:
        train = list(replies)  # Too few prompts to spare any.
    seen = {_group(reply) for reply in train}
    test = [reply for reply in tested if _group(reply) not in seen]
    if others and not test:
        raise InputError("Every prompt of the --test files would be trained on. Try --hold-out 3.")
    return Split(train, test)


def _teaches(replies: Sequence[Labelled]) -> bool:
    return {"aligned", "misaligned"} <= {reply.label for reply in replies}


def _group(reply: Labelled) -> str:
    return normalise(reply.prompt or reply.response)


def _number(reply: Labelled) -> int:
    return int(hashlib.sha256((reply.prompt or reply.response).encode()).hexdigest(), 16)
