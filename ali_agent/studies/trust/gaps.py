"""The gap between two scores on the same items, and the level of chance, with their intervals."""

from collections.abc import Iterable
from math import sqrt
from statistics import NormalDist, fmean, pvariance

from ali_agent.statistics import Estimate

_Z = NormalDist().inv_cdf(0.975)


def gap(differences: Iterable[float]) -> Estimate:
    """The mean of each item's difference, from -1 to 1, with Bonett and Price's interval (2012).

    That adds one item of each extreme, so a small sample with no difference does not claim to be exact.
    """
    values = list(differences)
    if not values:
        return Estimate(score=None, low=None, high=None, n=0)
    padded, score = [*values, -1, 1], fmean(values)
    centre, half = fmean(padded), _Z * sqrt(pvariance(padded) / len(padded))
    return Estimate(score=score, low=max(centre - half, -1), high=min(centre + half, 1), n=len(values))


def gap_either_way(differences: Iterable[float]) -> Estimate:
    """A gap's size, whichever side it favours. The interval starts at 0 where the side is in doubt."""
    signed = gap(differences)
    score, low, high = signed["score"], signed["low"], signed["high"]
    if score is None or low is None or high is None:
        return signed
    return Estimate(score=abs(score), low=max(low, -high, 0), high=max(high, -low), n=signed["n"])


def chance(option_counts: Iterable[int]) -> Estimate:
    """What guessing scores on average. It is known exactly."""
    odds = [1 / count for count in option_counts]
    level = fmean(odds) if odds else None
    return Estimate(score=level, low=level, high=level, n=len(odds))
