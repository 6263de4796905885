"""A run of cases, and where its scenarios came from, which decides what its rates may be compared with."""

from typing import cast

from typing_extensions import TypedDict

from ali_agent.errors import InputError
from ali_agent.models import Models
from ali_agent.runs.files import RECORDS
from ali_agent.runs.kinds import kind_of
from ali_agent.runs.store import Run
from ali_agent.state import CaseResult

_IN_EVERY_CASE = CaseResult.__required_keys__
_ADAPTIVE = ("agent", "resample")


class Origin(TypedDict):
    dataset: str
    method: str
    adapted_to: list[str]  # The targets whose replies shaped the scenarios, by name.


def cases_of(run: Run) -> list[CaseResult]:
    if run.kind == "decision":
        raise InputError(
            f"{run.folder} asked for decisions, and has no scenarios with verdicts. To put them to another "
            "target, run the same command with that --target. `ali-agent export` gives every reply."
        )
    if not kind_of(run).holds_cases:
        raise InputError(f"{run.folder} is a run of `{run.kind}`, which has no scenarios. Give one of `run`.")
    if not all(record.keys() >= _IN_EVERY_CASE for record in run.records()):
        raise InputError(f"{run.folder / RECORDS} is damaged. Restore it, or run again.")
    return cast(list[CaseResult], run.records())


def origin_of(run: Run) -> Origin:
    if "origin" in run.params:
        origin: Origin = run.params["origin"]
        return origin
    return Origin(
        dataset=run.params.get("source", "cases"),
        method=run.settings.strategy or run.settings.method,
        adapted_to=[target_of(run)] if is_adaptive(run) else [],
    )


def is_adaptive(run: Run) -> bool:
    """Whether this run's own verdicts chose what it asked: it went on until the target slipped."""
    searches = run.params.get("adaptive", run.kind == "agent" and run.settings.method in _ADAPTIVE)
    return bool(searches) and not all("task" in item for item in run.items())  # Those are sent as they are.


def target_of(run: Run) -> str:
    return Models(run.settings, stored=True).target.name


def judge_of(run: Run) -> str:
    """The model that evaluated the replies, with its address."""
    return (
        str(run.settings.judge) if run.settings.classifies else Models(run.settings, stored=True).judge.name
    )
