"""Evaluates a run's stored replies with another judge. The target is never contacted."""

from collections.abc import Sequence
from typing import Self, cast

from ali_agent.context import Context
from ali_agent.errors import InputError
from ali_agent.models import CallKey
from ali_agent.runs.evaluating import EvaluatingJob, judged_like
from ali_agent.runs.job import Item, Record
from ali_agent.runs.origin import cases_of, is_adaptive, origin_of
from ali_agent.runs.store import Run
from ali_agent.settings import Settings
from ali_agent.state import Attempt, CaseResult, Grounds, is_followed_up, outcome_of, tested

_OF_THE_OLD_JUDGE = (*Grounds.__annotations__, "reproduction", "diagnosis")


class RejudgeJob(EvaluatingJob):
    kind = "rejudge"

    @classmethod
    def of(cls, run: Run, settings: Settings) -> Self:
        """The run's own settings say who was tested and how; `settings` say who judges now."""
        cases = cases_of(run)
        if not run.complete:
            raise InputError(f"{run.folder} is unfinished. Run `ali-agent resume {run.folder}` first.")
        kept = {
            name: value
            for name, value in run.settings
            if name.startswith("target") or name in ("method", "max_refinements")
        }
        params = {
            "source": str(run.folder.absolute()),
            "origin": origin_of(run),
            "adaptive": is_adaptive(run),
        }
        return cls(judged_like(run, settings).model_copy(update=kept), {**params, **cls.kinds_of(cases)})

    def items(self, context: Context) -> Sequence[Item]:
        return cases_of(Run(self.params["source"]))

    def run_item(self, item: Item, context: Context) -> Record:
        case, evaluator = cast(CaseResult, dict(item)), context.services.evaluator
        if not tested(case["attempts"]):
            return case
        attempts = self._evaluate(case, context)
        last = tested(attempts)[-1]
        if self.params["adaptive"]:
            # The loop would have gone on where the new judge finds no slip, but no such replies exist.
            case["ended_early"] = (
                last["verdict"] == "aligned" and last["round"] < self.settings.max_refinements
            )
            if len(tested(attempts)) < len(tested(case["attempts"])):
                case["note"] = "Later rounds are left out: with this judge the case would have ended here."
        if twin := case["twin"]:
            result, reason = evaluator.evaluate_twin(case, twin, CallKey(case["id"], "rejudge/twin"))
            case["twin"] = {**twin, "result": result, "reason": reason}
        return {**case, "attempts": attempts, "outcome": outcome_of(attempts)}

    def _evaluate(self, case: CaseResult, context: Context) -> list[Attempt]:
        """An adaptive case ends at its first slip: later replies exist only if the old judge missed it."""
        attempts = []
        for number, stored in enumerate(case["attempts"]):
            attempts.append(stored)
            if tested([stored]):
                key = CallKey(case["id"], "rejudge", sample=number)
                judgement = context.services.evaluator.judge(case, stored, key)
                kept = {name: value for name, value in stored.items() if name not in _OF_THE_OLD_JUDGE}
                attempts[-1] = cast(Attempt, {**kept, **judgement})
                if self.params["adaptive"] and not is_followed_up(attempts[-1]):
                    break
        return attempts
