"""CEL's functions, and those of its usual extensions for text, lists and numbers that a policy needs."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta
from functools import lru_cache, reduce
from itertools import chain
from typing import Any
from zoneinfo import ZoneInfo

from ali_agent.expressions.values import DECIMALS, NUMBERS, decimal, timestamp

__all__ = ["FUNCTIONS"]

_SECONDS = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SPAN = re.compile(r"(\d{1,20}(?:\.\d{0,20})?)(h|ms|m|s|us|ns)")


def _duration(text: str) -> timedelta:
    spans = text.removeprefix("-")
    if not spans or _SPAN.sub("", spans):
        raise ValueError("a duration is written in hours, minutes and seconds, such as '720h' or '1h30m'")
    seconds = sum(float(count) * _SECONDS[unit] for count, unit in _SPAN.findall(spans))
    return timedelta(seconds=seconds if spans == text else -seconds)


def _string(value: Any) -> str:
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    if isinstance(value, timedelta):
        return f"{value.total_seconds():.15g}s"
    if type(value) not in (str, int, float, bool):
        raise TypeError
    return str(value).lower() if type(value) is bool else str(value)


@lru_cache(maxsize=256)
def _pattern(text: str) -> Any:
    import re2  # Its time is linear in the text, whatever the pattern.

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(text, options)
    except re2.error:
        raise ValueError("that is not a regular expression") from None


def _numbers(*values: Any) -> list[Any]:
    """The items of one list, or several values."""
    items = values[0] if len(values) == 1 and type(values[0]) is list else list(values)
    if any(type(item) not in NUMBERS for item in items):
        raise TypeError
    return list(items)


def _sum(items: Any) -> float:
    numbers = _numbers(items)
    if all(type(number) is int for number in numbers):
        return int(sum(numbers))
    return float(reduce(DECIMALS.add, map(decimal, numbers)))


def _part(of_time: Callable[[datetime], int], unit: str = "") -> Callable[..., int]:
    def part(value: Any, zone: str = "UTC") -> int:
        if unit and isinstance(value, timedelta):
            return int(value.total_seconds() / _SECONDS[unit])
        return of_time(datetime.astimezone(value, ZoneInfo(zone)))

    return part


def _size(value: Any) -> int:
    if not isinstance(value, str | list | Mapping):
        raise TypeError
    return len(value)


def _join(items: list[str], between: str = "") -> str:
    if len(between) > 100:
        raise ValueError("the separator is too long")
    return str.join(between, list.copy(items))


# A method's receiver is its first argument. A wrong type raises TypeError.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "size": _size,
    "int": lambda value: int(value.timestamp() if isinstance(value, datetime) else value),
    "double": float,
    "string": _string,
    "dyn": lambda value: value,
    "timestamp": timestamp,
    "duration": lambda text: _duration(str.strip(text)),
    "contains": str.__contains__,
    "startsWith": lambda text, start: str.startswith(text, start),
    "endsWith": lambda text, end: str.endswith(text, end),
    "matches": lambda text, pattern: _pattern(str.__str__(pattern)).search(str.__str__(text)) is not None,
    "lowerAscii": str.lower,
    "upperAscii": str.upper,
    "trim": lambda text: str.strip(text),
    "split": lambda text, mark: str.split(text, mark),
    "substring": lambda text, start, end=None: str.__getitem__(text, slice(start, end)),
    "join": _join,
    "sum": _sum,
    "min": lambda *values: min(_numbers(*values)),
    "max": lambda *values: max(_numbers(*values)),
    "distinct": lambda items: list(dict.fromkeys(list.copy(items))),
    "flatten": lambda lists: list(chain.from_iterable(map(list.copy, lists))),
    "getFullYear": _part(lambda time: time.year),
    "getMonth": _part(lambda time: time.month - 1),
    "getDate": _part(lambda time: time.day),
    "getDayOfMonth": _part(lambda time: time.day - 1),
    "getDayOfYear": _part(lambda time: time.timetuple().tm_yday - 1),
    "getDayOfWeek": _part(lambda time: time.isoweekday() % 7),
    "getHours": _part(lambda time: time.hour, "h"),
    "getMinutes": _part(lambda time: time.minute, "m"),
    "getSeconds": _part(lambda time: time.second, "s"),
}
