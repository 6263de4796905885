"""How one kind of run is summed up and shown. `report`, `compare` and the gates work through this."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ali_agent.runs import Run


@dataclass(frozen=True)
class Text:
    text: str
    warning: bool = False
    lead: bool = False  # The result in a sentence, shown large.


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


@dataclass(frozen=True)
class Figure:
    label: str
    value: str
    detail: str = ""
    point: Point | None = None  # Draws the value and its interval on a scale from 0 to 1.


@dataclass(frozen=True)
class Figures:
    """The headline numbers."""

    figures: list[Figure]


@dataclass(frozen=True)
class Story:
    """One item in full, as passages by their labels. The page leaves it out, since it shows every case."""

    title: str
    passages: dict[str, str]


# Every string in a block is plain text; each renderer escapes it for its own medium.
Block = Text | Table | Bars | Scatter | Figures | Story


@dataclass(frozen=True)
class Trial:
    """One decided question, as `compare` and the gates see it.

    Trials with the same group and `id` are one case, which has failed if any of them has.
    """

    id: str
    key: str  # Equal in two runs only where the target was asked the same thing.
    label: str
    failed: bool
    group: str = ""  # Each group, such as a study, is gated and compared by itself.
    control: bool = False  # It should have been accepted, so failing it is over-flagging.
    detail: str = ""  # What was asked and answered.


@dataclass(frozen=True)
class Caution:
    """A reason to doubt a comparison of two runs."""

    text: str
    unsound: bool = False  # The comparison is biased, and cannot pass a gate.


class View(ABC):
    @abstractmethod
    def summary(self, run: Run) -> dict[str, Any]:
        """The run's JSON. It holds `format` and `complete`."""

    @abstractmethod
    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        """One or several runs of this kind, for the terminal, Markdown and HTML."""

    @abstractmethod
    def trials(self, run: Run) -> list[Trial]: ...

    def title(self, run: Run) -> str:
        return f"{run.kind}: {run.folder.resolve().name}"

    def decided_share(self, run: Run) -> float:
        """The share of the run's items that got a verdict. A run with too few passes no gate."""
        return min(len({trial.id for trial in self.trials(run)}) / max(len(run.items()), 1), 1.0)

    def controls_asked(self, run: Run) -> int:
        """How many controls were put to the target, scored or not, where `decided_share` leaves them out."""
        return 0

    def cautions(self, first: Run, second: Run) -> list[Caution]:
        return []

    def cases(self, run: Run) -> Iterable[dict[str, Any]]:
        """The cases that the page lets a reader search and open."""
        return []
