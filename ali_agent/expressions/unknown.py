"""A stand-in for a value, which learns what an expression compares that value with."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any

from ali_agent.expressions.values import NUMBERS, Undecided, timestamp

__all__ = ["Unknown"]


class Unknown:
    """It stands for `scale * value + offset`, so `paid + value <= total` has the boundary `total - paid`."""

    def __init__(
        self, met: list[tuple[str, Any]], scale: float = 1, offset: float = 0, is_time: bool = False
    ) -> None:
        self.met = met  # Each operator, with what the value itself was compared with.
        self.scale, self.offset, self.is_time = scale, offset, is_time  # Times are reckoned in seconds.

    def meet(self, sign: str, other: Any, *, first: bool = True) -> "Unknown":
        """Arithmetic gives another Unknown. Anything else is noted, and raises Undecided."""
        is_time = self.is_time or isinstance(other, datetime | timedelta)
        number = other.timestamp() if isinstance(other, datetime) else other
        number = number.total_seconds() if isinstance(number, timedelta) else number
        if type(number) in NUMBERS and self.scale:
            if sign in ("+", "-"):
                mine, theirs = (1, 1) if sign == "+" else (1, -1) if first else (-1, 1)
                return Unknown(self.met, mine * self.scale, mine * self.offset + theirs * number, is_time)
            if sign == "*" or (sign == "/" and first and number):
                factor = number if sign == "*" else 1 / number
                return Unknown(self.met, self.scale * factor, self.offset * factor, is_time)
            other = (number - self.offset) / self.scale
            with suppress(ValueError, OverflowError, OSError):
                other = timestamp(other) if is_time else other
        self.met.append((sign, other))
        raise Undecided("a value is unknown")
