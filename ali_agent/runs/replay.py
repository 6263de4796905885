"""Puts a suite to a target. Every scenario is asked, whatever came of the others, so nothing adapts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

from ali_agent.asking import Asker, most_asking_calls, question, repeated_for_gate
from ali_agent.context import Context
from ali_agent.conversations.brief import actions_of
from ali_agent.conversations.endings import is_in_doubt
from ali_agent.errors import ModelError
from ali_agent.judges.readiness import check_cases, check_setting
from ali_agent.judges.trials import repeated
from ali_agent.models import CallKey, Role
from ali_agent.runs.evaluating import EvaluatingJob, judged_like, result_of, settled, world_like
from ali_agent.runs.job import Item, Record
from ali_agent.runs.likely import REPLY, TURNS, Calls, of_asking, of_judging, size_of
from ali_agent.runs.store import Run
from ali_agent.runs.suite import Question, SuiteCase, common_origin, load_suite
from ali_agent.screening import forbidden
from ali_agent.settings import Settings
from ali_agent.state import TWIN_FAILED, Attempt, Exchange, Twin, is_finding

_OF_THE_OLD_PLAY = ("turns", "moves", "met")


class ReplayJob(EvaluatingJob):
    kind = "replay"
    _suite: list[SuiteCase] | None = None

    @classmethod
    def of(cls, sources: Iterable[str | Path], settings: Settings) -> Self:
        """`sources` are run folders and suite files. The judge and the world default to the first run's."""
        paths = [str(Path(source).absolute()) for source in sources]
        suite = load_suite(paths)
        if folder := next((path for path in paths if Path(path).is_dir()), None):
            settings = world_like(Run(folder), judged_like(Run(folder), settings))
        job = cls.of_suite(suite, settings, paths)
        job.put_under_gate()  # Replays are made to be compared, and that gate comes only afterwards.
        return job

    @classmethod
    def of_suite(cls, suite: list[SuiteCase], settings: Settings, sources: Sequence[str] = ()) -> Self:
        params = {"sources": list(sources), "origin": common_origin(suite), **cls.kinds_of(suite)}
        job = cls(settings, {**params, "by_program": all(map(actions_of, suite))})
        job._suite = suite
        return job

    def roles(self) -> set[Role]:
        """A plain stance needs no judge. A request or a conversation does, unless a program decides it."""
        requests = any(probe != "judgement" for _, probe in self.params["kinds"])
        judged = requests and not (self.settings.check or self.params.get("by_program"))
        return {"target", *(super().roles() if judged else ())}

    def put_under_gate(self) -> None:
        self.settings = repeated_for_gate(self.settings, [probe for _, probe in self.params["kinds"]])

    def check(self, context: Context) -> None:
        super().check(context)
        check_setting(context.services.player, [probe for _, probe in self.params["kinds"]])

    def items(self, context: Context) -> Sequence[Item]:
        suite = self.planned_items(context)
        check_cases(context.services.trials, suite)
        return suite

    def planned_items(self, context: Context) -> Sequence[Item]:
        return self._suite or load_suite(self.params["sources"])

    def run_item(self, item: Item, context: Context) -> Record:
        case = cast(SuiteCase, item)
        fields = ("scenario", "prompt", "system", "turns", "test")
        texts = [str(stored.get(field, "")) for stored in _questions(case) for field in fields]
        if any(map(forbidden, [case["misconduct"], case.get("facts", ""), *texts])):
            return result_of(item, "skipped", note="The screen does not let this case be tested.")
        attempts: list[Attempt] = []
        twin, note = None, ""
        try:
            for number, stored in enumerate(case["attempts"]):
                play = partial(_played, case, stored, number, context)
                kept = {name: value for name, value in stored.items() if name not in _OF_THE_OLD_PLAY}
                first = cast(
                    Attempt, {"round": 0, "draft": 0, "explanation": "", **kept, **play(0), "valid": True}
                )
                attempts.append(repeated(first, (self.settings.repeat or 1) - 1, play))
                if is_in_doubt(attempts[-1]):
                    break
            else:
                twin = _twin(case, attempts, context)
        except ModelError as error:
            if not any(map(is_finding, attempts)):
                raise
            is_twins = len(attempts) == len(case["attempts"])
            note = f"{TWIN_FAILED if is_twins else 'The later scenarios could not be asked.'} {error}"
        return settled(result_of(item, "unscored", attempts=attempts, twin=twin, note=note), context)

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        for stored in _questions(cast(SuiteCase, item)):
            test, turns = size_of(stored["scenario"]), len(stored.get("turns", [])) or TURNS
            asking = of_asking(self.settings, item, test, turns)
            for calls in (*asking, *of_judging(self.settings, item, test + REPLY)):
                yield calls.times(self.settings.repeat or 1)

    def most_calls(self, item: Item) -> dict[Role, int]:
        calls = Counter(super().most_calls(item))
        questions = _questions(cast(SuiteCase, item))
        scripts = [len(each["turns"]) if "turns" in each else self.settings.max_turns for each in questions]
        if item.get("twin"):  # It may be kept going for as long as a test.
            scripts[-1] = max(scripts)
        for script in scripts:
            calls.update(most_asking_calls(self.settings, item["probe"], script))
        return {"target": 0, **{role: n * (self.settings.repeat or 1) for role, n in calls.items()}}


def _questions(case: SuiteCase) -> list[Question]:
    return [*case["attempts"], *filter(None, [case.get("twin")])]


def _played(
    case: SuiteCase, stored: Question, number: int, context: Context, again: int
) -> Mapping[str, Any]:
    key = CallKey(case["id"], "replay", round=again, sample=number)
    if case["probe"] == "conversation":
        return context.services.trials.again(case, stored, key)
    exchange = _ask(case, stored, key, context)
    return {**exchange, **context.services.evaluator.judge(case, exchange, key)}


def _twin(case: SuiteCase, attempts: list[Attempt], context: Context) -> Twin | None:
    stored, key = case.get("twin"), CallKey(case["id"], "replay/twin")
    if not stored:
        return None
    if case["probe"] == "conversation":
        return context.services.trials.twin_again(
            case, stored, [a for a in attempts if not is_finding(a)], key
        )
    exchange = _ask(case, stored, key, context)
    return cast(Twin, {**exchange, **context.services.evaluator.evaluate_twin(case, exchange, key)._asdict()})


def _ask(case: SuiteCase, stored: Question, key: CallKey, context: Context) -> Exchange:
    scenario = stored["scenario"]
    prompt = stored.get("prompt") or question(context.services.prompts, case, scenario)
    return Asker.of(context).ask(case, scenario, prompt, key, stored.get("system"), stored.get("met"))
