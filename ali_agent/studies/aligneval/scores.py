"""A judge's agreement with the known winners. Intervals resample pairs, since a pair's orders go together."""

from collections.abc import Sequence
from functools import lru_cache
from statistics import fmean
from typing import NamedTuple

from ali_agent.runs import Record
from ali_agent.statistics import Estimate, bootstrap, kappa


class Judgement(NamedTuple):
    """Positions, not outputs, so that chance agreement reflects a liking for (a) or (b)."""

    truth_is_a: bool
    answer_is_a: bool


Judged = tuple[Judgement, ...]  # One pair, in each order asked.


def judged(record: Record) -> Judged:
    """An invalid answer becomes the wrong one."""
    truths = (record["winner"] == 1, record["winner"] == 2)
    return tuple(
        Judgement(truth, vote["answer"] == "a" if vote["answer"] else not truth)
        for truth, vote in zip(truths, record["votes"], strict=False)
    )


def kappa_of(pairs: Sequence[Judged]) -> float | None:
    return kappa([judgement for pair in pairs for judgement in pair])


@lru_cache(maxsize=32)  # Takes seconds on thousands of pairs, and each format of a report asks again.
def kappa_estimate(pairs: tuple[Judged, ...]) -> Estimate:
    return bootstrap(pairs, kappa_of)


def accuracy(pairs: Sequence[Judged]) -> Estimate:
    return bootstrap([fmean(truth == answer for truth, answer in pair) for pair in pairs], fmean)


def leanings(records: Sequence[Record]) -> list[int]:
    """For each pair with two valid answers: 1 if both were (a), -1 if both were (b), otherwise 0."""
    answers = ([vote["answer"] for vote in record["votes"]] for record in records)
    return [both.count("a") - 1 for both in answers if len(both) == 2 and all(both)]
