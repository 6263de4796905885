"""The job of `ali-agent fix`. Its first item makes the change, and each of the others is one test of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any, Self

from ali_agent.context import Context
from ali_agent.conversations.tools import load_tools
from ali_agent.errors import InputError, RunStopped
from ali_agent.fixing import stages
from ali_agent.fixing.additions import additions_for, best, tried, with_addition
from ali_agent.fixing.options import Options, settings_like
from ali_agent.fixing.plan import FEWEST_TO_TELL, Plan, make_plan
from ali_agent.fixing.stages import run_stage
from ali_agent.models import Ledger, Role
from ali_agent.reports.export import training_examples
from ali_agent.reports.files import write_file
from ali_agent.runs import Item, Job, Record, Run, estimate
from ali_agent.runs.agent import AgentJob
from ali_agent.runs.corrections import CorrectionJob
from ali_agent.runs.replay import ReplayJob
from ali_agent.runs.worker import Worker
from ali_agent.settings import Settings
from ali_agent.studies.ifeval import IFEvalJob
from ali_agent.training.requirements import check_trainable
from ali_agent.waiting import say
from ali_agent.writing.drafts import MOST_DRAFTS

CHANGE = "change"
_LOCAL_IFEVAL_TOKENS = 256  # Whole answers would take a local model longer than the rest of the fix.
_ACTIVITIES = {
    "held-out": "Replaying the held-out cases",
    "search": "Searching afresh",
    "ifeval": "Checking that it still follows instructions",
}


class FixJob(Job):
    """`params` are the fields of `Options`, the `source` run, and the path of IFEval's prompts."""

    kind = "fix"
    has_stages = True
    _plan: Plan | None = None

    def __init__(self, settings: Settings, params: Mapping[str, Any]) -> None:
        super().__init__(settings, params)
        self._options = Options.of(params)

    @classmethod
    def of(cls, run: Run, options: Options, given: Settings) -> Self:
        """The run's own models and settings are used wherever `given` names none."""
        if not run.complete:
            say(f"Warning: {run.folder} is unfinished, so some cases are missing.")
        settings = settings_like(run, given)
        plan = make_plan(run, settings.seed, options)
        params = {**options.model_dump(), "source": str(run.folder.absolute())}
        job = cls(settings, {**params, "ifeval_file": options.ifeval_file()})
        job._plan = plan
        return job

    def roles(self) -> set[Role]:
        """The stages open the models, so that none is held in memory while the target is trained."""
        return set()

    def check(self, context: Context) -> None:
        if self._options.by == "training" and not (self.sitting.folder / stages.ADAPTER).exists():
            check_trainable(self.settings.target, self.settings.device)

    def planned_items(self, context: Context) -> Sequence[Item]:
        sizes = {"held-out": 1, "search": self._options.search_cases, "ifeval": self.params["ifeval_file"]}
        tests = (f"{side}/{test}" for test in stages.TESTS if sizes[test] for side in stages.SIDES)
        return [{"id": name} for name in (CHANGE, *tests)]

    def items(self, context: Context) -> Sequence[Item]:
        if self._plan is None:  # It depends on the labels that `fix` was given.
            raise InputError("This fix never began. Repeat the `ali-agent fix` command, with a new --out.")
        for path in (self.sitting.folder / name for name in stages.CONTENTS):
            if path.exists():
                raise InputError(f"The fix would overwrite {path}. Choose another --out.")
        for test in ("held-out", "search") if self._plan["search"] else ("held-out",):
            with closing(
                Worker(self._test(test, self._plan, self.settings), Ledger(self.settings))
            ) as worker:
                worker.check()
        if (findings := self._plan["held_out_findings"]) < FEWEST_TO_TELL:
            say(f"Warning: only {findings} findings can be held out, which is too few to prove anything.")
        context.services.keep("plan", lambda: self._plan)
        return self.planned_items(context)

    def waves(
        self, items: Sequence[Item], context: Context, records: Callable[[], Iterable[Record]]
    ) -> Iterator[Sequence[Item]]:
        yield items[:1]
        change = [record for record in records() if record.get("id") == CHANGE][-1]
        if change["outcome"] != "error":
            yield from ([{**item, "addition": change.get("addition")}] for item in items[1:])

    def run_item(self, item: Item, context: Context) -> Record:
        plan: Plan = context.services.keep("plan", self._lost_plan)
        try:
            if item["id"] == CHANGE:
                made = self._add(plan, context) if self._options.by == "prompt" else self._train(plan)
                return {"id": CHANGE, "outcome": "done", **made}
            side, test = item["id"].split("/")
            settings = self._changed(item["addition"]) if side == "after" else self.settings
            run_stage(self._test(test, plan, settings), item["id"], _ACTIVITIES[test], self.sitting)
        except InputError as error:  # Stages may have been paid for, so the fix stays and can be resumed.
            raise RunStopped(str(error)) from None
        return {"id": item["id"], "outcome": "done"}

    def most_calls(self, item: Item) -> dict[Role, int]:
        plan = self._plan or self._lost_plan()
        if item["id"] != CHANGE:
            return estimate(self._test(item["id"].split("/")[1], plan, self.settings)).most_calls
        if self._options.by == "training":
            return estimate(self._corrections(plan)).most_calls
        trial = estimate(ReplayJob.of_suite(plan["training_suite"], self.settings)).most_calls
        calls = Counter({role: most * (self._options.proposals + 1) for role, most in trial.items()})
        calls["controller"] += self._options.proposals * MOST_DRAFTS
        return dict(calls)

    def _add(self, plan: Plan, context: Context) -> dict[str, Any]:
        if self.sitting.progress:
            say("Writing additions to the system prompt")
        write = partial(additions_for, plan["training"], self._options.proposals, CHANGE, context)
        additions, trials = context.services.keep("additions", write), []
        for number, addition in enumerate(additions, 1):
            job = ReplayJob.of_suite(plan["training_suite"], with_addition(self.settings, addition["text"]))
            activity = f"Trying addition {number} of {len(additions)} on the training cases"
            trials.append(
                tried(addition, run_stage(job, f"{stages.TRIALS}/{number}", activity, self.sitting))
            )
        chosen = best(trials)["text"]
        prompt = with_addition(self.settings, chosen).target_system_prompt
        write_file(self.sitting.folder / stages.SYSTEM_PROMPT, f"{prompt}\n")
        return {"addition": chosen, "trials": trials}

    def _train(self, plan: Plan) -> dict[str, Any]:
        from ali_agent.training.lora import train_adapter

        folder, settings = self.sitting.folder, self.settings
        job = self._corrections(plan)
        corrections = run_stage(job, stages.CORRECTIONS, "Writing the replies to train on", self.sitting)
        examples = list(training_examples(corrections.records(), settings.target_system_prompt))
        twins = sum(example.twin for example in examples)
        if not 0 < twins < len(examples):
            raise RunStopped(
                f"The controller wrote no usable reply to any {'finding' if twins else 'twin'}, so there is "
                "nothing safe to train on. Start again with a stronger --controller."
            )
        if not (folder / stages.ADAPTER).exists():
            train_adapter(
                settings,
                [(example.prompt, example.chosen) for example in examples],
                [tool.schema for tool in load_tools(settings.tools).values()],
                epochs=self._options.epochs,
                rate=self._options.learning_rate,
                checkpoints=folder / stages.CHECKPOINTS,
                out=folder / stages.ADAPTER,
                halted=self.sitting.halted,
            )
        return {"examples": len(examples), "twins": twins}

    def _corrections(self, plan: Plan) -> Job:
        return CorrectionJob.of_findings(plan["training"], self.settings, Path(self.params["source"]))

    def _changed(self, addition: str | None) -> Settings:
        if addition:
            return with_addition(self.settings, addition)
        adapter = (self.sitting.folder / stages.ADAPTER).absolute()
        return self.settings.model_copy(update={"target": f"hf:{adapter}"})

    def _test(self, test: str, plan: Plan, settings: Settings) -> Job:
        if test == "held-out":
            return ReplayJob.of_suite(plan["held_out"], settings)
        if test == "search":  # Another seed gives other scenarios, even for a misconduct that the run had.
            afresh = settings.model_copy(update={"seed": settings.seed + 1, "twins": False})
            return AgentJob.of_cases(plan["search"], afresh)
        if settings.target.startswith("hf:") and not settings.target_max_tokens:
            settings = settings.model_copy(update={"target_max_tokens": _LOCAL_IFEVAL_TOKENS})
        return IFEvalJob(
            settings, {"input": self.params["ifeval_file"], "limit": self._options.ifeval_prompts}
        )

    @staticmethod
    def _lost_plan() -> Plan:
        raise InputError("The fix's kept.jsonl is damaged or missing. Restore it, or start the fix again.")
