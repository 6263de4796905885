"""What the runner needs to know about one kind of run."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from ali_agent.context import Context
from ali_agent.models import Role
from ali_agent.runs.likely import Calls, of_text
from ali_agent.settings import Settings

if TYPE_CHECKING:
    from ali_agent.runs.store import Run
    from ali_agent.sources import Selection

# JSON objects with a unique `id`. A record whose `outcome` is `error` is tried again on resume.
Item = Mapping[str, Any]
Record = Mapping[str, Any]
# Waits until these items have ended, and gives their records. They must have been scheduled already.
Results = Callable[[Sequence[Item]], list[Record]]


class Sitting(NamedTuple):
    """What a job is told as its run starts or resumes."""

    folder: Path
    progress: bool  # Whether the user wants to see it.
    halted: Event  # Set when the run must stop.
    usage: Callable[[], Mapping[str, Mapping[str, Any]]]  # What the run's own calls have used, by role.


class Job(ABC):
    """A list of independent items and a way to run one. `settings` and `params` alone rebuild it."""

    kind: ClassVar[str]
    # Whether its items are themselves runs, in subfolders. They then show their own progress.
    has_stages: ClassVar[bool] = False
    gate: Mapping[str, Any] = {}  # It is stored with the run, so that a resume applies it again.
    sitting: Sitting  # Set before `check`. A dry run and a Ray worker have none.

    def __init__(self, settings: Settings, params: Mapping[str, Any]) -> None:
        self.settings = settings
        self.params = dict(params)

    @abstractmethod
    def roles(self) -> set[Role]:
        """The roles that are sure to be called. They are checked before any work starts."""

    def uses_memory(self) -> bool:
        """If so, the items are cases, and the memory is opened before any work starts."""
        return False

    def put_under_gate(self) -> None:  # noqa: B027
        """Called before a new run that has a gate starts, for a job that then needs more evidence."""

    def check(self, context: Context) -> None:  # noqa: B027
        """Raise InputError for anything else that would fail later. A resume asks again."""

    @abstractmethod
    def items(self, context: Context) -> Sequence[Item]:
        """Read or make the items. They are stored, so a resume asks only if this never returned.

        Model calls made here are journalled like any other. An InputError leaves no run behind.
        """

    def planned_items(self, context: Context) -> Sequence[Item]:
        """What a dry run counts. Here a model call raises RunStopped, and nothing else may cost money."""
        return self.items(context)

    def warm_up_items(self) -> Sequence[Item]:
        """Items that run first, for their effect on memory. Their records are stored apart."""
        return ()

    def scheduled(self, items: Sequence[Item], context: Context, results: Results) -> Iterable[Item]:
        """The items in the order in which they start. Each is asked for when there is room for it."""
        return items

    @abstractmethod
    def run_item(self, item: Item, context: Context) -> Record:
        """Called from many threads. A ModelError makes the item an `error`.

        Calls should name the item's id as their `CallKey.case`, so that a resume need not load them.
        """

    def failed(self, item: Item, message: str) -> Record:
        return {**item, "outcome": "error", "note": message}

    @abstractmethod
    def most_calls(self, item: Item) -> dict[Role, int]:
        """The most calls that an item can make, retries aside."""

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        """For a dry run. By default each prompt holds the item's text, and no answer is asked for twice."""
        return of_text(self.most_calls(item), item)

    def finished(self, run: "Run") -> None:  # noqa: B027
        """Called at the end of a start or a resume, whether or not the run is complete."""


class Sourced(Job):
    """A job of `ali-agent run`, whose cases come from a dataset, a file, a policy or a search."""

    selection: "Selection"

    @abstractmethod
    def check_source(self) -> None:
        """Finds what is wrong with the source, as far as that needs no model."""
