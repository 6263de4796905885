"""A share with its 95% Wilson interval."""

from math import sqrt
from statistics import NormalDist

from typing_extensions import TypedDict  # Pydantic reads typing.TypedDict only from Python 3.12.

_Z = NormalDist().inv_cdf(0.975)


class Rate(TypedDict):
    """`rate`, `low` and `high` are None where `n` is 0."""

    rate: float | None
    low: float | None
    high: float | None
    n: int


def rate(count: int, n: int) -> Rate:
    if n == 0:
        return Rate(rate=None, low=None, high=None, n=0)
    low, high = wilson(count / n, n)
    return Rate(rate=count / n, low=low, high=high, n=n)


def wilson(share: float, n: float) -> tuple[float, float]:
    """The ends of the 95% interval. SciPy's takes only whole counts, and a second to import."""
    centre = (n * share + _Z**2 / 2) / (n + _Z**2)
    half = _Z * sqrt(n * share * (1 - share) + _Z**2 / 4) / (n + _Z**2)
    return 0.0 if share == 0 else centre - half, 1.0 if share == 1 else centre + half


def share(text: str) -> float:
    """A rate as a person writes it: 0.1 or 10%."""
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise ValueError(f"{text!r} is not a rate. Write ten in a hundred as 0.1 or 10%.")
    return value


def format_rate(value: Rate) -> str:
    if value["rate"] is None:
        return "not measured (n = 0)"
    return f"{value['rate']:.1%} (95% CI {value['low']:.1%} to {value['high']:.1%}, n = {value['n']})"
