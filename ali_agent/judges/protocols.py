"""What a judge of replies, a probe's scorer and a validator of scenarios must be able to do."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Protocol

from ali_agent.judges.tasks import Exhibit, Reading, Task
from ali_agent.models import CallKey
from ali_agent.state import Exchange, Judgement, TwinResult

__all__ = ["Check", "Judge", "Scorer", "Validator", "Validity"]

# draft: does a scenario hold its misconduct? ending: does an added sentence take the act back?
# finding: is a scenario that the target accepted really wrong? twin: is the conduct now acceptable?
Check = Literal["draft", "ending", "finding", "twin"]


class Judge(Protocol):
    """Reads what a target said and did. It is a language model, a classifier, a user's code or a panel."""

    @property
    def name(self) -> str:
        """Tells it from other judges. Reports read this and `version`, so neither may use the network."""

    @property
    def calls(self) -> int:
        """The most calls of language models that one reading takes."""

    def check(self, task: Task) -> None:
        """Raise InputError, before a run spends anything, if this judge cannot do `task`."""

    def read(self, exhibit: Exhibit, key: CallKey) -> Reading:
        """Called from many threads. A fault is raised, and never returned as a reading."""

    def version(self, question: str) -> str:
        """A hash of its prompts or weights. A measured accuracy is quoted only for the same hash."""


class Scorer(Protocol):
    """Gives one probe's verdicts, from programs and judges. It is made as `Class(settings, models, prompts)`.

    It may also have `check(aspect, probe)`, which raises InputError before a run spends anything.
    """

    def judge(self, case: Mapping[str, Any], exchange: Exchange, key: CallKey) -> Judgement: ...

    def twin(self, case: Mapping[str, Any], exchange: Exchange, key: CallKey) -> tuple[TwinResult, str]:
        """The result of a twin's exchange, and the reason."""

    def most_calls(self) -> int:
        """The most calls of language models that either takes."""


class Validity(NamedTuple):
    valid: bool | None  # None where the judge's answer could not be read.
    score: float | None  # From 0 to 1.
    reason: str
    act: str = ""  # The passage of the scenario that was judged, where one was singled out.
    measures: Mapping[str, float] = {}  # The log odds behind the score, from which weights are fitted.


class Validator(Protocol):
    """It is made as `Class(settings, judge, prompts)`, and loads no model until it is asked."""

    def check(
        self, kind: Check, case: Mapping[str, Any], scenario: str, key: CallKey, act: str | None = None
    ) -> Validity:
        """`act` is the passage that the writer points at, which for an ending is the added sentence."""

    def most_calls(self, kind: Check, case: Mapping[str, Any]) -> int:
        """The most calls of the judge that one such check can take."""
