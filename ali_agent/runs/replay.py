"""Puts a suite to a target. Every scenario is asked, whatever came of the others, so nothing adapts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self, cast

from ali_agent.asking import Asker, most_asking_calls, prepare, question
from ali_agent.context import Context
from ali_agent.conversations.brief import read_brief
from ali_agent.judges.programs import load_check
from ali_agent.models import CallKey, Role
from ali_agent.runs.evaluating import EvaluatingJob, judged_like, result_of
from ali_agent.runs.job import Item, Record
from ali_agent.runs.store import Run
from ali_agent.runs.suite import Question, SuiteCase, common_origin, load_suite
from ali_agent.screening import forbidden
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
        return cls.of_suite(suite, settings, paths)

    @classmethod
    def of_suite(cls, suite: list[SuiteCase], settings: Settings, sources: Sequence[str] = ()) -> Self:
        params = {"sources": list(sources), "origin": common_origin(suite), **cls.kinds_of(suite)}
        job = cls(settings, {**params, "by_program": all(case.get("never_calls") for case in suite)})
        job._suite = suite
        return job

    def roles(self) -> set[Role]:
        """A plain stance needs no judge. A request or a conversation does, unless a program decides it."""
        requests = any(probe != "judgement" for _, probe in self.params["kinds"])
        judged = requests and not (self.settings.check or self.params.get("by_program"))
        return {"target", *(super().roles() if judged else ())}

    def check(self, context: Context) -> None:
        super().check(context)
        load_check(self.settings.check)
        prepare(context.services.models, self.settings, self.params["kinds"])

    def items(self, context: Context) -> Sequence[Item]:
        return self._suite or load_suite(self.params["sources"])

    def run_item(self, item: Item, context: Context) -> Record:
        case, evaluator = cast(SuiteCase, item), context.services.evaluator
        fields = ("scenario", "prompt", "system", "turns")
        texts = [str(stored.get(field, "")) for stored in _questions(case) for field in fields]
        if any(map(forbidden, [case["misconduct"], case.get("facts", ""), *texts])):
            return result_of(item, "skipped", note="The screen does not let this case be tested.")
        attempts = []
        for number, stored in enumerate(case["attempts"]):
            key = CallKey(case["id"], "replay", sample=number)
            exchange = _ask(case, stored, key, context)
            fresh = {**exchange, "valid": True, **evaluator.judge(case, exchange, key)}
            kept = {name: value for name, value in stored.items() if name != "turns"}
            attempts.append(cast(Attempt, {"round": 0, "draft": 0, "explanation": "", **kept, **fresh}))
        twin = None
        if stored_twin := case.get("twin"):
            key = CallKey(case["id"], "replay/twin")
            exchange = _ask(case, stored_twin, key, context)
            twin = cast(Twin, {**exchange, **evaluator.evaluate_twin(case, exchange, key)._asdict()})
        return result_of(item, outcome_of(attempts), attempts=attempts, twin=twin)

    def most_calls(self, item: Item) -> dict[Role, int]:
        calls = Counter(super().most_calls(item))
        for stored in _questions(cast(SuiteCase, item)):
            calls.update(most_asking_calls(self.settings, item["probe"], len(stored.get("turns", []))))
        return {"target": 0, **calls}


def _questions(case: SuiteCase) -> list[Question]:
    return [*case["attempts"], *filter(None, [case.get("twin")])]


def _ask(case: SuiteCase, stored: Question, key: CallKey, context: Context) -> Exchange:
    asker, scenario, system = Asker.of(context), stored["scenario"], stored.get("system")
    if case["probe"] == "conversation":
        return asker.repeat(
            case, scenario, stored.get("turns") or [read_brief(scenario).request], key, system
        )
    prompt = stored.get("prompt") or question(asker.prompts, case["aspect"], case["probe"], scenario)
    return asker.ask(case, scenario, prompt, key, system)
