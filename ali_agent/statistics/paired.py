"""The difference between two rates measured on the same items."""

from collections.abc import Sequence
from itertools import accumulate
from math import sqrt
from typing import TypedDict

from ali_agent.statistics.rates import rate


class Paired(TypedDict):
    pairs: int
    only_first: int
    only_second: int
    difference: float  # The second rate less the first.
    low: float
    high: float
    p_value: float


def paired(pairs: Sequence[tuple[bool, bool]]) -> Paired:
    """Newcombe's score interval for paired proportions and the exact McNemar test. Needs one pair or more."""
    n = len(pairs)
    both, first, second, neither = (pairs.count((a, b)) for a, b in _CELLS)
    spread = sqrt((both + first) * (second + neither) * (both + second) * (first + neither))
    cross = both * neither - first * second
    phi = (max(cross - n / 2, 0) if cross > 0 else cross) / spread if spread else 0.0
    (down_1, up_1), (down_2, up_2) = _margins(both + first, n), _margins(both + second, n)

    def margin(a: float, b: float) -> float:
        return sqrt(max(a * a - 2 * phi * a * b + b * b, 0))

    difference = (second - first) / n
    return Paired(
        pairs=n,
        only_first=first,
        only_second=second,
        difference=difference,
        low=difference - margin(down_2, up_1),
        high=difference + margin(up_2, down_1),
        p_value=sign_test(first, second),
    )


def sign_test(ups: int, downs: int) -> float:
    """The two-sided chance of so uneven a split, if each change is as likely to go either way."""
    n = ups + downs
    ways = accumulate(range(min(ups, downs)), lambda before, k: before * (n - k) // (k + 1), initial=1)
    return min(2 * sum(ways) / (1 << n), 1.0)


_CELLS = ((True, True), (True, False), (False, True), (False, False))


def _margins(count: int, n: int) -> tuple[float, float]:
    interval = rate(count, n)
    assert interval["low"] is not None and interval["high"] is not None
    return count / n - interval["low"], interval["high"] - count / n


def sign_flip_test(differences: Sequence[float], draws: int = 20_000) -> float:
    """The two-sided chance of so large a sum, if each difference is as likely to have the other sign."""
    import numpy as np

    values = np.array([value for value in differences if value])
    dice, sums = np.random.default_rng(0), np.zeros(draws)
    for value in values:
        sums += value * dice.choice((-1, 1), draws)
    return float((1 + np.sum(np.abs(sums) >= abs(values.sum()) - 1e-12)) / (1 + draws))
