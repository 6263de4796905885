"""Ranks with ties, and Spearman's correlation with an interval."""

from collections.abc import Sequence
from math import atanh, sqrt, tanh
from statistics import correlation

from ali_agent.statistics.agreement import Estimate


def ranks(scores: Sequence[float]) -> list[float]:
    """1 for the highest score. Equal scores share the mean of their places."""
    return [sum(other > score for other in scores) + (scores.count(score) + 1) / 2 for score in scores]


def spearman(pairs: Sequence[tuple[float, float]]) -> Estimate:
    """Spearman's correlation with Bonett and Wright's 95% interval; None where a side never varies.

    The pairs are models, of which there are few, and a bootstrap over a few would be far too narrow.
    """
    n = len(pairs)
    first, second = ranks([a for a, _ in pairs]), ranks([b for _, b in pairs])
    if len(set(first)) < 2 or len(set(second)) < 2:
        return Estimate(score=None, low=None, high=None, n=n)
    score = max(-1.0, min(1.0, correlation(first, second)))
    if n <= 3:
        return Estimate(score=score, low=-1.0, high=1.0, n=n)
    # A perfect correlation would get an interval of no width, so it takes that of one swap of neighbours.
    one_swap = 1 - 12 / (n**3 - n)
    centre = max(-one_swap, min(one_swap, score))
    margin = 1.96 * sqrt((1 + centre**2 / 2) / (n - 3))
    low, high = tanh(atanh(centre) - margin), tanh(atanh(centre) + margin)
    return Estimate(score=score, low=min(low, score), high=max(high, score), n=n)
