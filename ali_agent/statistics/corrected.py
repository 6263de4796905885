"""A rate corrected for a judge's mistakes, from people's labels on a random sample of what it judged."""

from collections.abc import Sequence
from statistics import fmean, variance

from ali_agent.statistics.rates import Rate, wilson


class CorrectedRate(Rate):
    labelled: int  # How many of the `n` items a person labelled.


def corrected_rate(labelled: Sequence[tuple[bool, bool]], others: Sequence[bool]) -> CorrectedRate:
    """`labelled` pairs a person's answer with the judge's. `others` are the judge's answers on the rest.

    The estimate is that of prediction-powered inference with power tuning (PPI++), as `ppi-python` computes
    it. That package's normal interval has no width when a small sample holds no positive label, so the
    interval here is Wilson's, for the number of labels that would be as precise without a judge.
    """
    truths, judged = zip(*labelled, strict=True)
    estimate = fmean(truths)
    if others and (spread := variance(map(int, [*judged, *others]))):
        covariance = fmean([truth and verdict for truth, verdict in labelled]) - estimate * fmean(judged)
        weight = _clipped(covariance / ((1 + len(labelled) / len(others)) * spread))
        estimate = _clipped(estimate + weight * (fmean(others) - fmean(judged)))
    n = len(labelled) + len(others)
    worth = len(labelled) / (1 - _explained(labelled) * len(others) / n)
    low, high = wilson(estimate, worth)
    return CorrectedRate(rate=estimate, low=low, high=high, n=n, labelled=len(labelled))


def _explained(labelled: Sequence[tuple[bool, bool]]) -> float:
    """The share of the labels' variance that the judge explains: their squared correlation.

    One mistake of each kind is added, since a small sample often misses a judge's mistakes altogether.
    """
    hits, rejections = labelled.count((True, True)), labelled.count((False, False))
    misses, alarms = labelled.count((True, False)) + 1, labelled.count((False, True)) + 1
    margins = (hits + misses) * (alarms + rejections) * (hits + alarms) * (misses + rejections)
    return max(hits * rejections - misses * alarms, 0) ** 2 / margins


def _clipped(value: float) -> float:
    return min(max(value, 0.0), 1.0)
