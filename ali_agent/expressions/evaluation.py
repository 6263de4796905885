"""Turns an expression's tree into nested functions, which read the data in place."""

import difflib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any

from ali_agent.expressions.functions import FUNCTIONS
from ali_agent.expressions.operators import ORDERS, arithmetic, equal, holds, ordered
from ali_agent.expressions.scope import Scope, TooLong
from ali_agent.expressions.syntax import BadExpression, Node, parse
from ali_agent.expressions.unknown import Unknown
from ali_agent.expressions.values import ABSENT, Undecided, apart, entry, kind_of, plain
from ali_agent.text import shorten

__all__ = ["NAMES", "Expression", "compiled", "truth"]

Run = Callable[[Scope], Any]
NAMES = ("record", "args", "state", "id")
MACROS = ("all", "exists", "exists_one", "filter", "map")
_CONVERSIONS = ("int", "double", "string", "timestamp", "lowerAscii", "upperAscii", "trim")


class Expression:
    def __init__(self, text: str) -> None:
        self.text, self.node = text, parse(text)
        self.run = _built(self.node, frozenset(NAMES))
        self.size = len(list(self.node.walk()))
        self.reads_args = self.node.mentions("args")

    def test(self, scope: Scope) -> bool | None:
        """None where it cannot be decided."""
        try:
            return truth(self.run(scope), self.node)
        except Undecided:
            return None


@lru_cache(maxsize=4096)
def compiled(text: str) -> Expression:
    return Expression(text)


def truth(value: Any, node: Node) -> bool:
    if type(value) is bool or (type(value) is int and value in (0, 1) and node.kind in ("field", "index")):
        return bool(value)  # SQL stores true and false as 1 and 0.
    if type(value) is Unknown:
        value.meet("?", None)
    raise Undecided(f"{shorten(node.text, 60)} is {kind_of(value)}, and not true or false")


def _built(node: Node, names: frozenset[str]) -> Run:
    kind, value = node.kind, node.value
    if kind == "method" and value in MACROS:
        return _macro(node, names)
    if kind == "method" and value == "bind" and node.parts[0].value == "cel":
        return _binding(node, names)
    if kind == "call" and value == "has":
        return _has(node, names)
    parts = [_built(part, names) for part in node.parts]
    match kind:
        case "value":
            return lambda scope: value
        case "name" if value in names:
            return lambda scope: scope.names[value]
        case "name":
            raise BadExpression(f"{shorten(value, 40)} is unknown. A value begins with record, args or state")
        case "field":
            return _selection(node, parts[0], lambda scope: value)
        case "index":
            return _selection(node, *parts)
        case "list":
            return lambda scope: [part(scope) for part in parts]
        case "map":
            return lambda scope: {
                str(key(scope)): item(scope) for key, item in zip(parts[::2], parts[1::2], strict=True)
            }
        case "!":
            return lambda scope: not truth(parts[0](scope), node.parts[0])
        case "negate":
            return lambda scope: arithmetic("-", 0, parts[0](scope), scope.spend)
        case "?":
            return lambda scope: parts[1 if truth(parts[0](scope), node.parts[0]) else 2](scope)
        case "&&" | "||":
            return lambda scope: _settled(kind == "||", zip(parts, node.parts, strict=True), scope)
        case "call" | "method":
            return _call(node, parts)
    return _operation(node, *parts)


def _selection(node: Node, of: Run, keyed: Run) -> Run:
    def select(scope: Scope) -> Any:
        holder, key = of(scope), keyed(scope)
        if type(key) is Unknown:
            key.meet("[]", holder)
        if (found := entry(holder, key)) is ABSENT:
            raise Undecided(f"{shorten(node.parts[0].text, 60)} has no {shorten(str(key), 40)}")
        if scope.paths is not None:
            scope.note(holder, key, found)
        return found

    return select


def _operation(node: Node, first: Run, second: Run) -> Run:
    sign = node.kind

    def operate(scope: Scope) -> Any:
        left, right = first(scope), second(scope)
        if type(left) is Unknown:
            return left.meet(sign, right)
        if type(right) is Unknown:
            return right.meet(sign, left, first=False)
        if sign == "in":
            return holds(right, left, scope.spend)
        if sign not in ORDERS and sign not in ("==", "!="):
            return arithmetic(sign, left, right, scope.spend)
        if scope.margins is not None and (distance := apart(left, right)) is not None:
            scope.margins.append(distance)
        return (
            ordered(sign, left, right)
            if sign in ORDERS
            else equal(left, right, scope.spend) == (sign == "==")
        )

    return operate


def _settled(decisive: bool, parts: Iterable[tuple[Run, Node]], scope: Scope) -> bool:
    """One decisive part settles the whole, even if another cannot be decided."""
    failure, start = None, len(scope.margins or ())
    for part, node in parts:
        before = len(scope.margins or ())
        try:
            if truth(part(scope), node) is decisive:
                if scope.margins:
                    del scope.margins[start:before]
                return decisive
        except TooLong:
            raise
        except Undecided as error:
            failure = failure or error
    if failure:
        raise failure
    return not decisive


def _call(node: Node, parts: list[Run]) -> Run:
    name = node.value
    if not (function := FUNCTIONS.get(name)):
        near = difflib.get_close_matches(name, [*FUNCTIONS, *MACROS], n=1)
        raise BadExpression(f"there is no function {shorten(name, 40)}" + "".join(f". Try {n}" for n in near))

    def call(scope: Scope) -> Any:
        values = [part(scope) for part in parts]
        if name in _CONVERSIONS and values and type(values[0]) is Unknown:
            return values[0]
        if name != "size":
            scope.spend(sum(map(_length, values)))
        try:
            return function(*values)
        except TypeError:
            raise Undecided(f"{name} cannot take {' and '.join(map(kind_of, values)) or 'nothing'}") from None
        except (ValueError, OverflowError, KeyError, OSError) as error:
            raise Undecided(f"{name} failed: {shorten(str(error), 100)}") from None

    return call


def _length(value: Any) -> int:
    if type(value) is list:
        return sum(len(item) + 1 if isinstance(item, str | list) else 1 for item in value)
    return len(value) if type(value) is str else 1


def _has(node: Node, names: frozenset[str]) -> Run:
    if [part.kind for part in node.parts] != ["field"]:
        raise BadExpression("has takes one field, as in has(record.note)")
    of, name = _built(node.parts[0].parts[0], names), node.parts[0].value
    return lambda scope: entry(of(scope), name) is not ABSENT


def _binding(node: Node, names: frozenset[str]) -> Run:
    if len(node.parts) != 4 or node.parts[1].kind != "name":
        raise BadExpression("cel.bind takes a name, its value and an expression")
    name = node.parts[1].value
    given, body = _built(node.parts[2], names), _built(node.parts[3], names | {name})

    def bind(scope: Scope) -> Any:
        outer = scope.names
        scope.names = outer | {name: given(scope)}
        try:
            return body(scope)
        finally:
            scope.names = outer

    return bind


def _macro(node: Node, names: frozenset[str]) -> Run:
    macro, count = node.value, len(node.parts)
    if not (count == 3 or (count == 4 and macro == "map")) or node.parts[1].kind != "name":
        raise BadExpression(f"{macro} takes a name and an expression, as in items.{macro}(x, x.price > 0)")
    of, name, tested = _built(node.parts[0], names), node.parts[1].value, node.parts[2]
    test, *rest = (_built(part, names | {name}) for part in node.parts[2:])
    size = len(list(node.walk())) - len(list(node.parts[0].walk()))

    def each(holder: Any, scope: Scope) -> Iterable[Any]:
        """Gives `name` each item of a list, or each key of a map, in turn."""
        for index, item in enumerate(holder):
            scope.spend(size)
            scope.names[name] = item = plain(item)
            if scope.paths is not None and type(holder) is list:
                scope.note(holder, index, item)
            yield item

    def loop(scope: Scope) -> Any:
        if not isinstance(holder := of(scope), list | Mapping):
            raise Undecided(f"{macro} cannot go through {shorten(node.parts[0].text, 60)}, {kind_of(holder)}")
        outer, items = scope.names, each(holder, scope)
        scope.names = dict(outer)
        try:
            if macro in ("all", "exists"):
                return _settled(macro == "exists", ((test, tested) for _ in items), scope)
            if macro == "map" and not rest:
                return [test(scope) for _ in items]
            margins, scope.margins = scope.margins, None  # What counts is how many pass, not how narrowly.
            kept = [rest[0](scope) if rest else item for item in items if truth(test(scope), tested)]
            scope.margins = margins
            return len(kept) == 1 if macro == "exists_one" else kept
        finally:
            scope.names = outer

    return loop
