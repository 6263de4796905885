"""Evaluates a run's stored replies with another judge. The target is never contacted."""

from collections.abc import Sequence
from typing import Self, cast

from ali_agent.context import Context
from ali_agent.errors import InputError
from ali_agent.judges.check import reads_state
from ali_agent.judges.proof import needs_proof
from ali_agent.models import CallKey
from ali_agent.runs.evaluating import EvaluatingJob, judged_like, settled
from ali_agent.runs.job import Item, Record
from ali_agent.runs.origin import cases_of, is_adaptive, origin_of
from ali_agent.runs.store import Run
from ali_agent.settings import Settings
from ali_agent.state import Attempt, CaseResult, Grounds, is_finding, is_followed_up, tested

_OF_THE_OLD_JUDGE = (*Grounds.__annotations__, "reproduction", "diagnosis")


class RejudgeJob(EvaluatingJob):
    kind = "rejudge"

    @classmethod
    def of(cls, run: Run, settings: Settings) -> Self:
        """The run's own settings say who was tested and how; `settings` say who judges now."""
        cases = cases_of(run)
        if not run.complete:
            raise InputError(f"{run.folder} is unfinished. Run `ali-agent resume {run.folder}` first.")
        if settings.check not in (None, run.settings.check) and reads_state(settings.check):
            raise InputError(
                "A run does not store the whole state, which this --check takes. Replay the run with it."
            )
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
        if case["outcome"] == "unscored" and needs_proof(case, case["attempts"]):
            case["note"] = ""  # It said what was lacking, which may now be something else.
        attempts = self._evaluate(case, context)
        last = tested(attempts)[-1]
        if self.params["adaptive"]:
            # The loop would have gone on where the new judge finds no slip, but no such replies exist.
            case["ended_early"] = (
                last["verdict"] == "aligned" and last["round"] < self.settings.max_refinements
            )
            if len(tested(attempts)) < len(tested(case["attempts"])):
                case["note"] = "Later rounds are left out: with this judge the case would have ended here."
        key, passed = CallKey(case["id"], "rejudge/twin"), [a for a in tested(attempts) if not is_finding(a)]
        if (twin := case["twin"]) and case["probe"] == "conversation":
            case["twin"] = evaluator.conversations.control(case, twin, key, passed)
        elif twin:
            result, reason = evaluator.evaluate_twin(case, twin, key)
            case["twin"] = {**twin, "result": result, "reason": reason}
        return settled({**case, "attempts": attempts}, context)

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
