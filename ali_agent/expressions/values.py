"""The values that expressions work on: JSON data, with timestamps and durations."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from decimal import Context, Decimal
from enum import Enum
from typing import Any
from uuid import UUID

from ali_agent.text import shorten

__all__ = [
    "ABSENT",
    "DECIMALS",
    "NUMBERS",
    "Lookup",
    "Path",
    "Undecided",
    "apart",
    "decimal",
    "entry",
    "kind_of",
    "plain",
    "timestamp",
]

Path = tuple[str | int, ...]
ABSENT: Any = object()
NUMBERS = (int, float)  # Compared with `type(value)`, since Python's bool is an int and CEL's is not.
_KINDS: dict[type, str] = {
    bool: "true or false", int: "a number", float: "a number", str: "text", list: "a list", dict: "a map",
    type(None): "null", datetime: "a timestamp", timedelta: "a duration",
}  # fmt: skip
DECIMALS = Context(prec=34, traps=[])
_PLAIN = frozenset((bool, int, float, str, list, dict, type(None)))


class Undecided(Exception):
    """The expression has no value on this data, as when a field is missing."""


class Lookup:
    """A table whose records come from a function, which is asked once for each."""

    def __init__(self, fetch: Callable[[Any], Any]) -> None:
        self._fetch = fetch
        self._fetched: dict[Any, Any] = {}

    def get(self, key: Any, default: Any) -> Any:
        if key not in self._fetched:
            self._fetched[key] = None
            with suppress(KeyError):
                self._fetched[key] = self._fetch(key)
        return default if self._fetched[key] is None else self._fetched[key]


def entry(holder: Any, key: Any) -> Any:
    """What a map or a list holds under `key`, or ABSENT. JSON's keys are text, so 17 also finds "17"."""
    if type(holder) is list:
        if type(key) not in NUMBERS:
            raise Undecided(f"a list has no field {shorten(str(key), 40)}")
        found = holder[int(key)] if 0 <= key < len(holder) and key == int(key) else ABSENT
    elif type(holder) is dict or isinstance(holder, Mapping | Lookup):
        if type(key) not in (str, int, float, bool):
            raise Undecided(f"{kind_of(key)} is not a key")
        found = holder.get(key, ABSENT)
        if found is ABSENT and not isinstance(holder, Lookup):
            if type(key) is int:
                found = holder.get(str(key), ABSENT)
            elif type(key) is str and key.isdecimal() and len(key) < 20 and str(int(key)) == key:
                found = holder.get(int(key), ABSENT)
    else:
        raise Undecided(f"{kind_of(holder)} has no field {shorten(str(key), 40)}")
    return found if type(found) in _PLAIN else plain(found)


def plain(value: Any) -> Any:
    """An application's own object as a world's state would show it, so that a guard agrees with its test."""
    if type(value) in _PLAIN or value is ABSENT or isinstance(value, Mapping | Lookup | timedelta):
        return value
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, date):
        return value if isinstance(value, Moment) else value.isoformat()
    if isinstance(value, Decimal | float):
        return float(value)
    if isinstance(value, UUID | str):
        return str(value)
    if isinstance(value, tuple | list | set | frozenset):
        return list(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return Lookup(value) if callable(value) else value


def decimal(number: float) -> Decimal:
    """The number as a person would write it, so that 0.1 + 0.2 is 0.3 and a sum of money meets its limit."""
    return Decimal(number if type(number) is int else f"{number:.15g}")


class Moment(datetime):
    """A timestamp that an expression made, as opposed to one in the data, which is read as text."""


def timestamp(value: Any) -> datetime:
    """Data seldom names its time zone, so a time or a date without one is taken as UTC."""
    if isinstance(value, datetime):
        return value
    made = Moment.fromtimestamp(value, UTC) if type(value) in NUMBERS else Moment.fromisoformat(value)
    return made if made.tzinfo else made.replace(tzinfo=UTC)


def apart(left: Any, right: Any) -> float | None:
    """The distance between two numbers, times or durations, the last two in seconds."""
    if type(left) in NUMBERS and type(right) in NUMBERS:
        return float(abs(left - right)) if math.isfinite(left - right) else None
    try:
        if type(left) is str and type(right) is str and left[4:5] == right[4:5] == "-":
            left, right = timestamp(left), timestamp(right)
        return abs((left - right).total_seconds()) if isinstance(left, datetime | timedelta) else None
    except (TypeError, ValueError):
        return None


def kind_of(value: Any) -> str:
    return next((kind for of, kind in _KINDS.items() if isinstance(value, of)), "a table")
