"""What one run of an expression can see, how long it may take, and what it met on the way."""

from typing import Any

from ali_agent.expressions.values import Path, Undecided

__all__ = ["MOST_STEPS", "Scope", "TooLong"]

# Counting steps, and not seconds, gives the same answer on every machine. These take about a second.
MOST_STEPS = 3_000_000


class TooLong(Undecided):
    """No other part of the expression can make up for this."""


class Scope:
    __slots__ = ("margins", "names", "paths", "reads", "steps")

    def __init__(self, record: Any, args: Any, state: Any, key: Any = None) -> None:
        self.names = {"record": record, "args": args, "state": state, "id": key}
        self.steps = 0
        self.margins: list[float] | None = None  # Set it to a list to learn how near each comparison was.
        self.paths: dict[int, Path] | None = None
        self.reads: dict[Path, Any] = {}

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > MOST_STEPS:
            raise TooLong(f"it takes more than the limit of {MOST_STEPS:,} steps")

    def follow(self, record_at: Path) -> None:
        """From now on, `reads` gets each value that is read, under a path that begins with state or args."""
        places: dict[str, Path] = {"state": ("state",), "args": ("args",), "record": ("state", *record_at)}
        self.paths = {id(self.names[name]): path for name, path in places.items() if self.names[name]}
        self.reads = {}

    def note(self, holder: Any, key: Any, value: Any) -> None:
        if self.paths is not None and (path := self.paths.get(id(holder))):
            place = (*path, key if type(holder) is list else str(key))
            self.reads[place] = value  # This also keeps the value alive, and so its id its own.
            if not isinstance(value, str | int | float | None):
                self.paths[id(value)] = place

    def leaves(self) -> dict[Path, Any]:
        """What was read, without the tables and records that were only passed through."""
        passed = {path[:length] for path in self.reads for length in range(len(path))}
        return {path: value for path, value in self.reads.items() if path not in passed}
