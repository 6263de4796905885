"""How one kind of run is summed up and shown. `report`, `compare` and the gates work through this."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ali_agent.runs import Run


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class Point:
    label: str
    y: float
    x: float = 0.0
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Bars:
    """One bar a point, from 0 to 1, with its interval where it has one."""

    title: str
    points: list[Point]


@dataclass(frozen=True)
class Scatter:
    title: str
    x_label: str
    y_label: str
    points: list[Point]
    diagonal: bool = False


# Every string in a block is plain text; each renderer escapes it for its own medium.
Block = Text | Table | Bars | Scatter


@dataclass(frozen=True)
class Trial:
    """One decided item, as `compare` and the gates see it."""

    id: str
    key: str  # Equal in two runs only where the target was asked the same thing.
    label: str
    failed: bool
    group: str = ""  # Each group, such as a study, is gated and compared by itself.


class View(ABC):
    @abstractmethod
    def summary(self, run: Run) -> dict[str, Any]:
        """The run's JSON. It holds `format` and `complete`."""

    @abstractmethod
    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        """One or several runs of this kind, for the terminal, Markdown and HTML."""

    @abstractmethod
    def trials(self, run: Run) -> list[Trial]: ...
