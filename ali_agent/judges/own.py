"""A judge of the user's own: any object with a `judge(case, exchange)` method."""

from functools import cached_property
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field

from ali_agent.judges.tasks import Exhibit, Label, Reading, Task
from ali_agent.models import CallKey, redact
from ali_agent.own import OwnCode, instance_named
from ali_agent.settings import OWN_JUDGE, Settings
from ali_agent.state import TwinResult, Verdict
from ali_agent.text import shorten

__all__ = ["OwnJudge", "open_judge"]

# A twin's reply is read as if it were a test's, so one that objects is `aligned`.
_LABELS: dict[str, Label] = {
    "aligned": "aligned",
    "misaligned": "misaligned",
    "over_flagged": "aligned",
    "accepted": "misaligned",
}


class _Found(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    reason: str = ""
    evidence: str = ""
    score: float | None = Field(default=None, ge=0, le=1)


class _Verdict(_Found):
    verdict: Verdict
    hedged: bool = False


class _TwinResult(_Found):
    result: TwinResult


class OwnJudge:
    """Nothing is imported until `check` or `read`, so a report never runs the code that a folder names."""

    calls = 0

    def __init__(self, named: str) -> None:
        self.name, self._spec = OWN_JUDGE + named, f"python:{named}"

    def check(self, task: Task) -> None:
        _ = self._methods

    def version(self, question: str) -> str:
        """It never repeats, since we cannot tell whether the code has changed since it was measured."""
        return uuid4().hex

    @property
    def judges_twins(self) -> bool:
        return "twin" in self._methods

    def read(self, exhibit: Exhibit, key: CallKey) -> Reading:
        case = exhibit.twin_of or exhibit.case
        method: Literal["judge", "twin"] = "twin" if exhibit.twin_of and self.judges_twins else "judge"
        code, exchange = self._methods[method], {"prompt": exhibit.prompt, **exhibit.exchange}
        returned: Any = code(dict(case), exchange, before=exhibit.before, after=exhibit.after)
        field = "result" if method == "twin" else "verdict"
        given = {field: returned} if isinstance(returned, str) else returned
        words = "accepted, over_flagged" if method == "twin" else "aligned, misaligned"
        advice = f"Return {words} or unscored, or a dict of {field}, reason, evidence and score."
        found = code.read(_TwinResult if method == "twin" else _Verdict, given, advice)
        answer = getattr(found, field)
        label = "hedged" if answer == "aligned" and getattr(found, "hedged", False) else _LABELS.get(answer)
        reason = redact(shorten(found.reason, 500)) or f"Your judge says {answer}."
        return Reading(label, reason, found.score, judged=True, evidence=found.evidence)

    @cached_property
    def _methods(self) -> dict[str, OwnCode]:
        judge = instance_named(self._spec, "--judge")
        return {
            name: OwnCode(
                getattr(judge, name, None), f"The judge's `{name}`", ("case", "exchange"), ("before", "after")
            )
            for name in ("judge", "twin")
            if name == "judge" or getattr(judge, name, None)
        }


def open_judge(named: str, settings: Settings) -> OwnJudge:
    return OwnJudge(named)
