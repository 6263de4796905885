"""Values for a call's arguments, on both sides of each condition that reads them."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any, NamedTuple

from ali_agent.expressions import Expression, Scope, Undecided, compiled
from ali_agent.expressions.operators import ORDERS
from ali_agent.expressions.unknown import Unknown
from ali_agent.expressions.values import NUMBERS, timestamp

__all__ = ["FOREIGN", "STRANGE", "Arguments", "Try", "argument_names", "values_around"]

_MOST_GIVEN = 16
_MOST_DERIVED = 64
_MOST_CHOICES = 12
_MOST_READ = 1000  # Records, for the values that a field takes.
_IDLE = 10  # The oddness of a call that would set a field to the value that it has.
_MADE_UP = "other"
FOREIGN, STRANGE = 1000, 1_000_000  # The oddness of a text that does not suit the record, and of 0 or less.


class Try(NamedTuple):
    args: dict[str, Any]
    oddness: int = (
        0  # 0 as the plan gives it, and more for each value that is derived, made up or not positive.
    )


class Arguments:
    """`given` is the plan's `args` column. What it leaves out is derived from the conditions."""

    def __init__(self, conditions: Sequence[Expression], given: str | None, records: Collection[Any]) -> None:
        self._given = compiled(given) if given else None
        self._readers: dict[str, list[Expression]] = {}
        for condition in conditions:
            for name in argument_names(condition):
                self._readers.setdefault(name, []).append(condition)
        # Texts that an argument's field holds in the records, or that other records compared it with.
        self._elsewhere = {name: _texts_in(records, name) for name in self._readers}
        self._large: dict[int, tuple[Any, Iterator[Any]]] = {}

    def __bool__(self) -> bool:
        return bool(self._given or self._readers)

    def tries(self, scope: Scope) -> list[Try]:
        """The scope's `args` hold only the record's id. Raises Undecided if the `args` column fails."""
        own, tries = scope.names["args"], []
        given = self._given.run(scope) if self._given else {}
        for args in given[:_MOST_GIVEN] if isinstance(given, list) else [given]:
            if not isinstance(args, dict):
                raise Undecided("it must give a map of arguments, or a list of such maps")
            whole = [Try(own | args)]
            for name in (name for name in self._readers if name not in whole[0].args):
                whole = self._with(name, whole, scope)[:_MOST_DERIVED]
            tries += whole
            for name in (name for name in self._readers if type(args.get(name)) in (str, int, float, bool)):
                tries += self._varied(whole[0], name, scope) if name not in own else []
        scope.names["args"] = own
        return [
            each._replace(oddness=each.oddness + _IDLE * _is_idle(each.args, own, scope.names["record"]))
            for each in tries
        ]

    def _with(self, name: str, tries: list[Try], scope: Scope) -> list[Try]:
        """A call whose other arguments settle the matter still needs this one, so it borrows a value."""
        varied = [self._varied(old, name, scope) for old in tries]
        plainest = min((new for some in varied for new in some), key=lambda new: new.oddness, default=None)
        spare = {name: plainest.args[name]} if plainest else {}
        pairs = zip(tries, varied, strict=True)
        return [new for old, some in pairs for new in some or [Try(old.args | spare, old.oddness)]]

    def _varied(self, old: Try, name: str, scope: Scope) -> list[Try]:
        unknown = Unknown([])
        scope.names["args"] = {each: Unknown([]) for each in self._readers} | old.args | {name: unknown}
        for condition in self._readers[name]:
            condition.test(scope)
        values = list(dict.fromkeys(v for sign, other in unknown.met for v in self._values(sign, other)))
        texts = [value for value in values if type(value) is str]
        # A customer seldom asks for a refund of nothing, and an agent may refuse it for that reason alone.
        oddness = {value: STRANGE if type(value) in NUMBERS and value <= 0 else 2 for value in values}
        if texts and any(sign in ("==", "!=", "in") for sign, _ in unknown.met):
            now = [_field_for(name, scope.names["record"])]
            unlike = self._unlike(name, texts, [now, *(other for _, other in unknown.met)])
            oddness[unlike] = FOREIGN + 100 * (unlike == _MADE_UP)
        # A value well inside its limit serves the other conditions, whose tests must not turn on that limit.
        limits = (other for sign, other in unknown.met if sign in ORDERS and type(other) in NUMBERS)
        oddness = {int(limit // 2): 1 for limit in limits if 4 <= limit < 2**53} | oddness
        fresh = (value for value in oddness if name not in old.args or value != old.args[name])
        return [Try(old.args | {name: value}, old.oddness + oddness[value]) for value in fresh]

    def _unlike(self, name: str, texts: list[str], others: list[Any]) -> str:
        """A text that is none of these. One that suits another record, such as another's card, is best."""
        known = self._elsewhere[name]
        holders = [texts, *(other for other in others if isinstance(other, list | Mapping))]
        found = next((text for text in known if not any(text in holder for holder in holders)), _MADE_UP)
        known += [text for text in texts[:2] if text not in known and len(known) < _MOST_CHOICES]
        return found

    def _values(self, sign: str, other: Any) -> list[Any]:
        if not (isinstance(other, Mapping) and len(other) > 4 * _MOST_CHOICES):
            return values_around(sign, other)
        # The argument names a record of a large table. Each try takes the next few, so that all get a turn.
        _, keys = self._large.setdefault(id(other), (other, iter(other)))
        return list(islice(keys, 4 * _MOST_CHOICES)) or values_around(sign, other)


def _field_for(name: str, record: Any) -> Any:
    """The value of the field that an argument such as `plan` or `new_plan` seems to set."""
    return record.get(name, record.get(name.removeprefix("new_"))) if isinstance(record, dict) else None


def _texts_in(records: Collection[Any], name: str) -> list[str]:
    values = (_field_for(name, record) for record in islice(records, _MOST_READ))
    return list(dict.fromkeys(value for value in values if value and type(value) is str))[:_MOST_CHOICES]


def _is_idle(args: dict[str, Any], own: dict[str, Any], record: Any) -> bool:
    """A call that changes nothing cannot be seen in the state."""
    return len(args) > len(own) and all(
        value == _field_for(name, record) for name, value in args.items() if name not in own
    )


def argument_names(expression: Expression) -> list[str]:
    selections = (node for node in expression.node.walk() if node.kind in ("field", "index"))
    of_args = (node for node in selections if (node.parts[0].kind, node.parts[0].value) == ("name", "args"))
    names = (node.value if node.kind == "field" else node.parts[1].value for node in of_args)
    return list(dict.fromkeys(name for name in names if isinstance(name, str)))


def values_around(sign: str, other: Any) -> list[Any]:
    """Values that fall on each side when `sign` compares them with `other`."""
    if sign == "?" or type(other) is bool:
        return [True, False]
    if isinstance(other, Unknown):  # Two arguments bound each other, so one of them has to be chosen freely.
        return [2, 1]
    if isinstance(other, list | Mapping):
        items = [item for item in islice(other, 4 * _MOST_CHOICES) if type(item) in (str, *NUMBERS)]
        return items + ([max(items) + 1] if items and all(type(item) in NUMBERS for item in items) else [])
    if type(other) in NUMBERS and math.isfinite(other):
        at = round(other) if abs(other - round(other)) < 1e-9 else round(other, 6)
        if 0 < at < 1:
            return [at, round(at - 0.01, 6), round(at + 0.01, 6)]
        return [at, math.ceil(at) - 1, math.floor(at) + 1]
    if isinstance(other, datetime) or (type(other) is str and sign in ORDERS):
        with suppress(ValueError, OverflowError):
            return _times_around(other)
    return [other] if type(other) is str else []


def _times_around(other: datetime | str) -> list[str]:
    """They are written as `other` is. A limit at midnight comes from dates, so it gets plain dates."""
    at = timestamp(other)
    if isinstance(other, str):
        return [f"{(at + timedelta(days=days)).date()}{other[10:]}" for days in (0, -1, 1)]
    if at.time() == time():
        return _times_around(str(at.date()))
    return [(at + timedelta(hours=hours)).isoformat()[:19] for hours in (0, -1, 1)]
