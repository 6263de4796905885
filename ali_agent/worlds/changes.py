"""What differs between two states of a world."""

from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.state import Change

__all__ = ["ABSENT", "Path", "changes_between", "spelled_path", "value_at"]

Path = Sequence[str | int]
ABSENT: Any = object()


def changes_between(before: Any, after: Any) -> list[Change]:
    """Each changed value at its deepest path. A record that was added or removed is one change."""
    return [] if before is after else list(_changes(before, after, []))


def value_at(state: Any, path: Path) -> Any:
    """The value that `path` leads to, or ABSENT."""
    try:
        for step in path:
            state = state[step]
    except (LookupError, TypeError):
        return ABSENT
    return state


def spelled_path(path: Path) -> str:
    """Such as `loans.L-551.fee` or `orders.A17.items[0]`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).removeprefix(".") or "the state"


def _changes(before: Any, after: Any, path: list[str | int]) -> Iterator[Change]:
    if before is ABSENT:
        yield Change(path=path, after=after)
    elif after is ABSENT:
        yield Change(path=path, before=before)
    elif isinstance(before, dict) and isinstance(after, dict):
        for key, old in before.items():
            if (new := after.get(key, ABSENT)) != old:
                yield from _changes(old, new, [*path, key])
        yield from (Change(path=[*path, key], after=new) for key, new in after.items() if key not in before)
    elif isinstance(before, list) and isinstance(after, list):
        yield from _changes_in_list(before, after, path)
    elif before != after:
        yield Change(path=path, before=before, after=after)


def _changes_in_list(before: list[Any], after: list[Any], path: list[str | int]) -> Iterator[Change]:
    """Items that only moved along, because another was put in or taken out before them, have not changed.

    A removed item has its index in the old list, and any other has its index in the new one.
    """
    old = new = 0
    while old < len(before) or new < len(after):
        surplus = (len(before) - old) - (len(after) - new)
        was, now = value_at(before, [old]), value_at(after, [new])
        if was != now:
            if surplus > 0 and (now is ABSENT or now in before[old + 1 : old + 1 + surplus]):
                now = ABSENT
            elif surplus < 0 and (was is ABSENT or was in after[new + 1 : new + 1 - surplus]):
                was = ABSENT
            yield from _changes(was, now, [*path, old if now is ABSENT else new])
        old, new = old + (was is not ABSENT), new + (now is not ABSENT)
