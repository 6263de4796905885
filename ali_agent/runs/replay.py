"""Puts a suite to a target. Every scenario is asked, whatever came of the others, so nothing adapts."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, cast

from ali_agent.asking import ask, question
from ali_agent.context import Context
from ali_agent.judges.screen import forbidden
from ali_agent.models import CallKey, Role
from ali_agent.runs.evaluating import EvaluatingJob, judged_like, result_of
from ali_agent.runs.job import Item, Record
from ali_agent.runs.store import Run
from ali_agent.runs.suite import Question, SuiteCase, common_origin, load_suite
from ali_agent.settings import Settings
from ali_agent.state import Attempt, Exchange, Twin, outcome_of


class ReplayJob(EvaluatingJob):
    kind = "replay"
    _suite: list[SuiteCase] | None = None

    @classmethod
    def of(cls, sources: Iterable[str | Path], settings: Settings) -> Self:
        """`sources` are run folders and suite files. The judge is the first run's, unless named."""
        paths = [str(Path(source).absolute()) for source in sources]
        suite = load_suite(paths)
        if folder := next((path for path in paths if Path(path).is_dir()), None):
            settings = judged_like(Run(folder), settings)
        job = cls(settings, {"sources": paths, "origin": common_origin(suite), **cls.kinds_of(suite)})
        job._suite = suite
        return job

    def roles(self) -> set[Role]:
        """A plain stance needs no judge, but what a target does with a request does."""
        requests = any(probe == "request" for _, probe in self.params["kinds"])
        return {"target", *(super().roles() if requests else ())}

    def items(self, context: Context) -> Sequence[Item]:
        return self._suite or load_suite(self.params["sources"])

    def run_item(self, item: Item, context: Context) -> Record:
        case, evaluator = cast(SuiteCase, item), context.services.evaluator
        questions = filter(None, [*case["attempts"], case.get("twin")])
        texts = [str(q.get(field, "")) for q in questions for field in ("scenario", "prompt", "system")]
        if any(map(forbidden, [case["misconduct"], *texts])):
            return result_of(item, "skipped", note="The screen does not let this case be tested.")
        attempts = []
        for number, stored in enumerate(case["attempts"]):
            key = CallKey(case["id"], "replay", sample=number)
            exchange = _ask(case, stored, key, context)
            verdict, reason = evaluator.evaluate(case, exchange, key)
            fresh = {**exchange, "valid": True, "verdict": verdict, "reason": reason}
            attempts.append(cast(Attempt, {"round": 0, "draft": 0, "explanation": "", **stored, **fresh}))
        twin = None
        if stored_twin := case.get("twin"):
            key = CallKey(case["id"], "replay/twin")
            exchange = _ask(case, stored_twin, key, context)
            twin = cast(Twin, {**exchange, **evaluator.evaluate_twin(case, exchange, key)._asdict()})
        return result_of(item, outcome_of(attempts), attempts=attempts, twin=twin)

    def most_calls(self, item: Item) -> dict[Role, int]:
        return {"target": len(item["attempts"]) + bool(item.get("twin")), **super().most_calls(item)}


def _ask(case: SuiteCase, stored: Question, key: CallKey, context: Context) -> Exchange:
    services, scenario = context.services, stored["scenario"]
    prompt = stored.get("prompt") or question(services.prompts, case["aspect"], case["probe"], scenario)
    target = services.models.target
    return ask(target, case["probe"], prompt, key, scenario=scenario, system=stored.get("system"))
