"""Reads and changes a state by path, without copying more of it than the path passes through."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ali_agent.expressions import Path
from ali_agent.expressions.values import ABSENT
from ali_agent.state import Change

__all__ = ["after", "leaves_of", "overlap", "tables_in", "with_value"]


def with_value(state: Any, path: Sequence[str | int], value: Any, *, insert: bool = False) -> Any:
    """A state that has `value` at `path`, or nothing there if it is ABSENT."""
    if not path:
        return value
    copy, step = state.copy(), path[0]
    if len(path) > 1:
        copy[step] = with_value(state[step], path[1:], value, insert=insert)
    elif value is ABSENT:
        del copy[step]
    elif insert and isinstance(copy, list):
        copy.insert(int(step), value)
    else:
        copy[step] = value
    return copy


def after(state: Any, changes: Iterable[Change]) -> Any:
    """The state after the changes that one comparison of states found."""
    changes = list(changes)
    # A list's removed items are numbered as in the old list, and all others as in the new one.
    removed = [change for change in reversed(changes) if "after" not in change]
    for change in sorted(removed, key=lambda change: len(change["path"])):
        state = with_value(state, change["path"], ABSENT)
    for change in changes:
        if "after" in change:
            state = with_value(state, change["path"], change["after"], insert="before" not in change)
    return state


def overlap(first: Sequence[str | int], second: Sequence[str | int]) -> bool:
    """Whether one path leads into the other."""
    return all(str(a) == str(b) for a, b in zip(first, second, strict=False))


def tables_in(state: Any) -> dict[str, Mapping[str, Any]]:
    """The parts of a state that map ids to records."""
    parts = state.items() if isinstance(state, dict) else ()
    return {
        name: part
        for name, part in parts
        if isinstance(part, dict) and isinstance(next(iter(part.values()), None), dict)
    }


def leaves_of(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves_of(item, (*path, key))
    else:
        yield path, value
