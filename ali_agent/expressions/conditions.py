"""Splits an expression into its conditions, so that each can be tried on both sides.

Negations are moved inwards, so every condition reads as something that helps to allow the action:
`!(barred || fee > 20)` has the conditions `!barred` and `!(fee > 20)`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from ali_agent.expressions.evaluation import Expression, compiled
from ali_agent.expressions.syntax import LONGEST, BadExpression, Node

__all__ = ["Formula", "formula_of", "near_misses"]

MOST_CONDITIONS = 64
# The index of a condition, or parts of which all ("&&") or any ("||") must hold.
Shape = int | tuple[str, tuple["Shape", ...]]
Truths = Sequence[bool | None]  # One for each condition. None is undecided.
_OTHER = {"&&": "||", "||": "&&"}
_TIGHT = ("name", "field", "index", "call", "method", "value", "!")


@dataclass(frozen=True)
class Formula:
    conditions: tuple[Expression, ...]
    shape: Shape

    def value(self, truths: Truths) -> bool | None:
        return _value(self.shape, truths)

    def hinges_on(self, index: int, truths: Truths, *, strictly: bool = True) -> bool:
        """Whether the answer would be the other one if this condition alone were.

        Unless `strictly`, it is enough that it would no longer be certain. `has(record.due)` never decides
        strictly, since the condition on `record.due` that it protects is then undecided.
        """
        now = self.value(truths)
        if now is None or truths[index] is not now:
            return False
        then = self.value([*truths[:index], not now, *truths[index + 1 :]])
        return then is (not now) if strictly else then is not now

    def to_blame(self, truths: Truths) -> list[int]:
        """The conditions that give the whole its value, where that is false or undecided."""
        return list(dict.fromkeys(_blamed(self.shape, truths, self.value(truths))))

    def needs(self, truths: Truths) -> str:
        """What would have to hold for a false answer to be true, as an expression."""

        def unmet(shape: Shape, within: str) -> str:
            if isinstance(shape, int):
                return self.conditions[shape].text
            sign, parts = shape[0], [part for part in shape[1] if _value(part, truths) is False]
            if len(parts) == 1:
                return unmet(parts[0], within)
            text = f" {sign} ".join(unmet(part, sign) for part in parts)
            return text if within in ("", sign) else f"({text})"

        return unmet(self.shape, "")

    @cached_property
    def reads_args(self) -> bool:
        return any(condition.reads_args for condition in self.conditions)


@lru_cache(maxsize=1024)
def formula_of(*texts: str) -> Formula:
    """That all of the expressions hold. A condition that occurs several times is one condition."""
    found: dict[Node, Expression] = {}

    def split(node: Node, positive: bool) -> Shape:
        if node.kind == "!":
            return split(node.parts[0], not positive)
        if parts := _halves(node):
            sign = parts[0] if positive else _OTHER[parts[0]]
            return sign, tuple(split(compiled(half).node, positive) for half in parts[1:])
        condition = compiled(node.text if positive else f"!{_tight(node)}")
        found.setdefault(condition.node, condition)
        if len(found) > MOST_CONDITIONS * len(texts):
            raise BadExpression(f"it has more than the limit of {MOST_CONDITIONS} conditions")
        return list(found).index(condition.node)

    shape: Shape = ("&&", tuple(split(compiled(text).node, True) for text in texts))
    return Formula(tuple(found.values()), shape)


class Miss(NamedTuple):
    """One way in which a condition can fail."""

    holds: Expression  # True where it fails in that way.
    is_inexact: bool  # A value is too large or too small, and the expression's last margin says by how much.


def near_misses(condition: Expression) -> list[Miss]:
    """The ways in which a condition can fail, if there are several.

    `a == b` fails by too much or too little, and `items.exists(x, A && B)` by A alone or by B alone.
    """
    node = condition.node
    if len(node.text) > LONGEST - 200:  # No room for what is added.
        return []
    if node.kind == "==":
        return [Miss(compiled(off), True) for off in _off(node)]
    if (node.kind, node.value) != ("method", "exists") or node.parts[-1].kind != "&&":
        return []
    items, name, body = node.parts
    parts: list[Node] = []
    while body.kind == "&&":
        body, last = body.parts
        parts.insert(0, last)
    parts.insert(0, body)
    ways = []
    for number, part in enumerate(parts):
        rest = " && ".join(map(_tight, parts[:number] + parts[number + 1 :]))
        ways += [(rest, False), *((f"{rest} && {off}", True) for off in _off(part))]
    return [Miss(compiled(f"{_tight(items)}.exists({name.text}, {way})"), off) for way, off in ways]


def _off(node: Node) -> list[str]:
    """That one side of an equality is too large, and that it is too small. Text leaves both undecided."""
    return [f"{' - '.join(map(_tight, node.parts))} {sign} 0" for sign in "><" if node.kind == "=="]


def _halves(node: Node) -> tuple[str, str, str] | None:
    """An operator and two expressions that together mean the same as `node`."""
    if node.kind in _OTHER:
        return node.kind, node.parts[0].text, node.parts[1].text
    if node.kind == "?":
        test, then, otherwise = node.parts
        yes, no = _tight(test), f"!{_tight(test)}"
        if then.kind == "value" and type(then.value) is bool:
            return ("||", yes, otherwise.text) if then.value else ("&&", no, otherwise.text)
        if otherwise.kind == "value" and type(otherwise.value) is bool:
            return ("||", no, then.text) if otherwise.value else ("&&", yes, then.text)
        if not any(part.kind == "?" for part in test.walk()):  # Each such test would double the work.
            return "||", f"{yes} && ({then.text})", f"{no} && ({otherwise.text})"
    if node.kind == "method" and (node.value, node.parts[-1].kind) in (("all", "&&"), ("exists", "||")):
        items, name, body = node.parts
        first, second = (f"{_tight(items)}.{node.value}({name.text}, {half.text})" for half in body.parts)
        return body.kind, first, second
    if (node.kind, node.value) == ("method", "bind") and node.parts[-1].kind in _OTHER:
        _, name, value, body = node.parts
        first, second = (f"cel.bind({name.text}, {value.text}, {half.text})" for half in body.parts)
        return body.kind, first, second
    return None


def _tight(node: Node) -> str:
    return node.text if node.kind in _TIGHT else f"({node.text})"


def _value(shape: Shape, truths: Truths) -> bool | None:
    if isinstance(shape, int):
        return truths[shape]
    decisive = shape[0] == "||"
    values = {_value(part, truths) for part in shape[1]}
    return decisive if decisive in values else None if None in values else not decisive


def _blamed(shape: Shape, truths: Truths, value: bool | None) -> list[int]:
    if _value(shape, truths) is not value:
        return []
    return (
        [shape] if isinstance(shape, int) else [i for part in shape[1] for i in _blamed(part, truths, value)]
    )
