"""What an action does to the state, as its allowed twin showed, and where else the same was done.

This is how a call is found that the agent did not show, and how a call that did nothing is told from one that
worked.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.expressions import Path
from ali_agent.expressions.values import ABSENT, NUMBERS, apart
from ali_agent.plans.rules import place_of
from ali_agent.plans.states import leaves_of
from ali_agent.state import Change, Example, Rule

__all__ = ["Effect", "changes_to"]

Kind = tuple[str, ...]
Slot = tuple[Kind, int | str]  # A kind of change, and a step of its path or a field of its value.
_CODE = re.compile(r"[a-z_]+|[A-Z_]+")


def changes_to(rule: Rule, key: str | None, changes: Sequence[Change]) -> list[Change]:
    """The changes within a record."""
    place = place_of(rule, key)
    return [c for c in changes if key is not None and tuple(map(str, c["path"][: len(place)])) == place]


class Effect:
    """`changes` are what the call `example` changed."""

    def __init__(self, rule: Rule, example: Example, changes: Sequence[Change]) -> None:
        self._rule, self._example = rule, example
        self._all = {self._kind(change) for change in changes}
        key = example["id"]
        # What marks the action is in its record, or else in a ledger or the like that names it.
        self._inside = bool(changes_to(rule, key, changes))
        slots = (slot for change in changes for slot, word in self._words(change) if word == key)
        # Small numbers are equal by chance, so one is taken for the id only in a field that is named so.
        self._slots = {slot for slot in slots if not str(key).isdecimal() or _is_named(slot, rule)}
        self._named = not self._inside and bool(self._slots)
        self._marks = {self._kind(change): change for change in self.about(key, changes)}

    def about(self, key: str | None, changes: Sequence[Change]) -> list[Change]:
        if self._inside:
            return changes_to(self._rule, key, changes)
        return [change for change in changes if not self._named or key in self._keys(change)]

    def keys_in(self, changes: Sequence[Change], table: Any, asked: str | None) -> list[str | None]:
        """The records that these changes may be about."""
        if not (self._inside or self._named):
            return [asked]
        mentioned = (key for change in changes for key in self._keys(change))
        return [key for key in dict.fromkeys(mentioned) if key in table]

    def is_in(self, key: str | None, changes: Sequence[Change], state: Any) -> bool | None:
        """Whether the action was done to the record. None if only a part of it shows.

        A field that `state` already has as the action leaves it need not change.
        """
        own = {self._kind(change): change for change in self.about(key, changes)}
        marks = {k: mark for k, mark in self._marks.items() if k in own or self._is_new(mark, key, state)}
        alike = [kind in own and self._alike(mark, own[kind]) for kind, mark in marks.items()]
        if not any(alike):
            return False
        # A row that is added for a refusal too, as in a log, differs from the action's in its words.
        same = (self._codes(mark) == self._codes(own[kind], like=mark) for kind, mark in marks.items())
        return (all(alike) and all(same)) or None

    def explains(self, changes: Sequence[Change]) -> bool:
        return all(self._kind(change) in self._all for change in changes)

    def would_show(self, key: str | None, state: Any) -> bool:
        """Whether the action would change the record. Waiving a fee of 0 would not."""
        return any(self._is_new(mark, key, state) for mark in self._marks.values())

    def _is_new(self, mark: Change, key: str | None, state: Any) -> bool:
        now, path = state, [*mark["path"]]
        if self._inside:
            path[len(place_of(self._rule))] = str(key)
        for step in path:
            now = now.get(step, ABSENT) if isinstance(now, dict) else ABSENT
        return bool(now is ABSENT or now != mark.get("after"))

    def args_in(self, key: str | None, changes: Sequence[Change]) -> dict[str, Any]:
        """The arguments of a call that was not seen, read from where the example's own arguments ended up."""
        own = dict(trace for change in self.about(key, changes) for trace in self._traces(change))
        marks = [trace for change in self._marks.values() for trace in self._traces(change)]
        args = {}
        for name, value in self._example["args"].items():
            places = [at for at, mark in marks if mark == value and at in own]
            found = {repr(own[at]): own[at] for at in [at for at in places if name in at[1]] or places}
            if len(found) == 1:
                [args[name]] = found.values()
        return args | ({self._rule["argument"]: key} if "argument" in self._rule else {})

    def _traces(self, change: Change) -> Iterator[tuple[Any, Any]]:
        kind, before, after = self._kind(change), change.get("before"), change.get("after")
        if type(before) in NUMBERS and type(after) in NUMBERS:
            yield (kind, ("by",)), round(apart(before, after) or 0, 6)
        if not (type(before) in NUMBERS and before == 0):  # From 0, "by" and "to" cannot be told apart.
            yield from (((kind, path), leaf) for path, leaf in leaves_of(after))

    def _alike(self, mark: Change, change: Change) -> bool:
        """A number moved the same way, or a status took the same value. Times and ids differ each time."""
        old, new, before, after = (
            mark.get("before"),
            mark.get("after"),
            change.get("before"),
            change.get("after"),
        )
        if all(type(value) in NUMBERS for value in (old, new, before, after)):
            return bool((new > old) == (after > before))  # type: ignore[operator]
        is_word = isinstance(new, str) and not any(map(str.isdigit, new))
        given = {str(value).casefold() for value in self._example["args"].values()}
        is_fixed = (is_word or isinstance(new, bool)) and str(new).casefold() not in given
        return ("after" in mark) == ("after" in change) and (not is_fixed or new == after)

    def _codes(self, change: Change, like: Change | None = None) -> dict[Path, Any]:
        """The words such as "refund" or "DENIED" in an added row, or its values where `like` has those."""
        row = change.get("after")
        leaves = dict(leaves_of(row)) if isinstance(row, dict) else {}
        if like:
            return {path: leaves.get(path) for path in self._codes(like)}
        given = self._example["args"].values()
        return {at: v for at, v in leaves.items() if _CODE.fullmatch(str(v)) and v not in given}

    def _keys(self, change: Change) -> list[str]:
        if not self._inside:
            return [word for slot, word in self._words(change) if slot in self._slots]
        depth = len(place_of(self._rule))
        is_within = tuple(change["path"][:depth]) == place_of(self._rule)
        return [str(step) for step in change["path"][depth : depth + 1] if is_within]

    def _words(self, change: Change) -> Iterator[tuple[Slot, str]]:
        """Each step of a change's path and each value in it, with where it stands."""
        kind = self._kind(change)
        yield from (((kind, n), step) for n, step in enumerate(change["path"]) if isinstance(step, str))
        for path, leaf in leaves_of(change.get("after", change.get("before"))):
            yield (kind, ".".join(step for step in path if isinstance(step, str))), str(leaf)

    def _kind(self, change: Change) -> Kind:
        """A path without its ids and indices."""
        depth = len(place_of(self._rule)) or 1
        steps = enumerate(map(str, change["path"]))
        return tuple("*" if n == depth or any(map(str.isdigit, step)) else step for n, step in steps)


def _is_named(slot: Slot, rule: Rule) -> bool:
    field = str(slot[1]).lower()
    return field == rule.get("argument", "").lower() or str(place_of(rule)[-1]).lower()[:4] in field
