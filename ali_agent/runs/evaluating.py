"""What a replay, a rejudge and corrections share: they evaluate replies to stored scenarios."""

from collections.abc import Iterable
from typing import Any

from ali_agent.context import Context
from ali_agent.judges.evaluator import most_looks
from ali_agent.models import Role
from ali_agent.runs.consent import require_consent
from ali_agent.runs.job import Item, Job, Record
from ali_agent.runs.likely import Calls, of_judging, size_of
from ali_agent.runs.store import Run
from ali_agent.settings import Settings
from ali_agent.state import Case, Outcome, case_in, empty_result
from ali_agent.worlds import environment_for

_JUDGE = (
    "judge",
    "judge_url",
    "judge_key_env",
    "judge_max_tokens",
    "judge_profile",
    "judge_weights",
    "panel",
)
_SCORING = ("about", "declined", "check", "tools", "max_turns")
# The controller judges where no judge is named.
_STAND_IN = ("controller", "controller_url", "controller_key_env", "controller_profile")


class EvaluatingJob(Job):
    @staticmethod
    def kinds_of(cases: Iterable[Case]) -> dict[str, Any]:
        """The part of `params` that lets the judge be checked before any work."""
        return {"kinds": sorted({(case["aspect"], case["probe"]) for case in cases})}

    def roles(self) -> set[Role]:
        return set() if self.settings.classifies else {"judge"}

    def check(self, context: Context) -> None:
        for aspect, probe in self.params["kinds"]:
            context.services.evaluator.check(aspect, probe)

    def failed(self, item: Item, message: str) -> Record:
        return result_of(item, "error", note=message)

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        for stored in filter(None, [*item["attempts"], item.get("twin")]):
            if stored.get("valid", True):
                said = stored.get("transcript") or [stored["scenario"], stored.get("response")]
                yield from of_judging(self.settings, item, size_of(said))

    def most_calls(self, item: Item) -> dict[Role, int]:
        replies = sum(attempt.get("valid", True) for attempt in item["attempts"]) + bool(item.get("twin"))
        return {"judge": replies * most_looks(self.settings, item["probe"])}


def judged_like(run: Run, settings: Settings) -> Settings:
    """`settings`, with the run's judge, tools and way of scoring wherever they name none themselves."""
    given = settings.model_fields_set
    names = {*_SCORING, *(() if given & {"judge", "controller"} else _JUDGE + _STAND_IN)} - given
    require_consent(run, names)
    return settings.model_copy(update={name: getattr(run.settings, name) for name in names})


def world_like(run: Run, settings: Settings) -> Settings:
    """`settings`, with the run's environment, unless they name one or it brings an agent of its own."""
    if settings.env or not run.settings.env or run.settings.target.startswith("world:"):
        return settings
    require_consent(run, ["env"])
    inherited = settings.model_copy(update={"env": run.settings.env})
    if environment := environment_for(inherited):
        environment.check()
    return settings if environment and environment.has_target else inherited


def settled(case: Record, context: Context) -> Record:
    """The case with the outcome that its attempts and its twin give it now, and the proof of that."""
    found = context.services.evaluator.conversations.settle(case, case["attempts"], case["twin"])
    fields = {
        "outcome": found.outcome,
        "attempts": found.attempts,
        "note": f"{found.note} {case['note']}".strip(),
    }
    rest = {name: value for name, value in case.items() if name != "proof"}
    return rest | fields | ({"proof": found.proof} if found.proof else {})


def result_of(item: Item, outcome: Outcome, **fields: Any) -> Record:
    return {**empty_result(case_in(item), outcome), **fields}
