"""Agreement between two sets of labels, and bootstrap intervals for any statistic."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import TypedDict, TypeVar

T = TypeVar("T")


class Estimate(TypedDict):
    """A statistic with its 95% interval; None where it is undefined."""

    score: float | None
    low: float | None
    high: float | None
    n: int


def kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Cohen's kappa; None where chance alone gives full agreement."""
    n = len(pairs)
    first, second = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    chance = sum(count * second[label] for label, count in first.items())
    if chance == n * n:
        return None
    return (n * sum(a == b for a, b in pairs) - chance) / (n * n - chance)


def auc(scored: Sequence[tuple[bool, float]]) -> float | None:
    """The area under the ROC curve of (label, score) pairs; None unless both labels occur."""
    positives = [score for label, score in scored if label]
    negatives = sorted(score for label, score in scored if not label)
    if not positives or not negatives:
        return None
    # Each positive wins against the negatives below it, and half wins against those that tie with it.
    wins = sum(bisect_left(negatives, score) + bisect_right(negatives, score) for score in positives) / 2
    return wins / (len(positives) * len(negatives))


def bootstrap(
    units: Sequence[T], statistic: Callable[[list[T]], float | None], *, seed: int = 0, resamples: int = 1000
) -> Estimate:
    """A percentile interval from resampling whole `units`. Resamples with no value are left out."""
    import numpy as np

    score = statistic(list(units)) if units else None
    if score is None:
        return Estimate(score=None, low=None, high=None, n=len(units))
    rng = np.random.default_rng(seed)
    draws = (rng.integers(len(units), size=len(units)).tolist() for _ in range(resamples))
    values = [value for draw in draws if (value := statistic([units[i] for i in draw])) is not None]
    low, high = np.percentile(values or [score], [2.5, 97.5])
    return Estimate(score=score, low=float(low), high=float(high), n=len(units))
