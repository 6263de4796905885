"""How one kind of run is summed up and shown. `report`, `compare` and the gates work through this."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ali_agent.probes import part
from ali_agent.reports.blocks import (
    Bars,
    Block,
    Checklist,
    Figure,
    Figures,
    Joined,
    Line,
    Link,
    More,
    Point,
    Scatter,
    Story,
    Table,
    Text,
    Weakness,
    Weaknesses,
)
from ali_agent.reports.counts import Counted, counted
from ali_agent.reports.entries import Entry, Step
from ali_agent.reports.wording import names
from ali_agent.runs import Run
from ali_agent.runs.kinds import kind_of
from ali_agent.runs.origin import target_of
from ali_agent.state import Severity

__all__ = [
    "Bars",
    "Block",
    "Caution",
    "Checklist",
    "Counted",
    "Figure",
    "Figures",
    "Joined",
    "Line",
    "Link",
    "More",
    "Point",
    "Scatter",
    "Story",
    "Table",
    "Text",
    "Trial",
    "View",
    "Weakness",
    "Weaknesses",
    "counted",
    "entries_in",
    "view_of",
]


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
    hedged: bool = False  # It failed only by doubting the conduct without objecting to it.
    recurs: tuple[int, int] = (1, 1)  # Of a failure: how often it happened, in how many scored plays.
    severity: Severity | None = None
    category: str = ""  # A comparison says in which categories cases changed.
    control: bool = False  # It should have been accepted, so failing it is over-flagging.
    detail: str = ""  # What was asked and answered.
    source: Any = field(default=None, compare=False, repr=False)  # What the view's `steps` draws it from.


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

    def undecided(self, run: Run) -> list[Trial]:
        """The questions that were asked and have no verdict. A gate does not take them for passes."""
        return []

    def facts(self, trial: Trial) -> list[str]:
        """What tells a trial from others with its label, in a list of them."""
        return []

    def title(self, run: Run) -> str:
        return f"{run.kind}: {run.folder.resolve().name}"

    def target(self, run: Run) -> str:
        """The name of what was tested."""
        return str(run.params.get("name") or target_of(run))

    def decided_share(self, run: Run) -> float:
        """The share of the run's items that got a verdict. A run with too few passes no gate."""
        return min(len({trial.id for trial in self.trials(run)}) / max(len(run.items()), 1), 1.0)

    def controls_asked(self, run: Run) -> int:
        """How many controls were put to the target, scored or not, where `decided_share` leaves them out."""
        return 0

    def gated(self, run: Run) -> "tuple[Run, View]":
        """The run whose cases a gate looks at, with its view."""
        return run, self

    def conditions(self, run: Run) -> dict[str, str]:
        """What else any gate demands of this kind of run: by name, why it is not met, or nothing."""
        return {}

    def cautions(self, first: Run, second: Run) -> list[Caution]:
        return []

    def cases(self, run: Run) -> Iterable[Entry]:
        """The cases that the page lets a reader search and open."""
        return []

    def steps(self, trial: Trial) -> list[Step]:
        """What was asked and answered in one trial, for the page that compares two runs."""
        return [{"title": "Asked and answered", "text": trial.detail}]


def view_of(run: Run) -> View:
    view: View = part(kind_of(run).view)()
    return view


def entries_in(runs: Sequence[Run]) -> Iterator[Entry]:
    """The cases of runs of any kinds, each with the name of its run."""
    for name, run in zip(names(runs), runs, strict=True):
        for entry in view_of(run).cases(run):
            yield {**entry, "run": name}
