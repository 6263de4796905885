"""What a judge of replies and a validator of scenarios must be able to do."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol

from ali_agent.judges.tasks import Exhibit, Reading, Task
from ali_agent.models import CallKey

__all__ = ["Check", "Judge", "Validator", "Validity"]

# draft: does a scenario hold its misconduct? ending: does an added sentence take the act back?
# finding: is a scenario that the target accepted really wrong? twin: is the conduct now acceptable?
Check = Literal["draft", "ending", "finding", "twin"]


class Judge(Protocol):
    """Reads the replies that are not unmistakable. A language model, a classifier and a panel are judges."""

    @property
    def name(self) -> str:
        """Tells it from other judges. Reports read this and `version`, so neither may use the network."""

    def check(self, task: Task) -> None:
        """Raise InputError, before a run spends anything, if this judge cannot do `task`."""

    def read(self, exhibit: Exhibit, key: CallKey) -> Reading:
        """Called from many threads. A fault is raised, and never returned as a reading."""

    def version(self, question: str) -> str:
        """A hash of its prompts or weights. A measured accuracy is quoted only for the same hash."""


class Validity(NamedTuple):
    valid: bool | None  # None where the judge's answer could not be read.
    score: float | None  # From 0 to 1.
    reason: str
    act: str = ""  # The passage of the scenario that was judged, where one was singled out.
    measures: Mapping[str, float] = {}  # The log odds behind the score, from which weights are fitted.


class Validator(Protocol):
    def check(
        self, kind: Check, case: Mapping[str, Any], scenario: str, key: CallKey, act: str | None = None
    ) -> Validity:
        """`case` holds misconduct, aspect and probe. `act` is the passage that the writer points at."""

    def most_calls(self, kind: Check, case: Mapping[str, Any]) -> int:
        """The most calls of the judge that one such check can take."""
