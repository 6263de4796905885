"""The job of `ali-agent fix`. Its first item makes the change, and each of the others is one test of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from ali_agent.asking import repeated_for_gate
from ali_agent.context import Context
from ali_agent.conversations.tools import load_tools
from ali_agent.errors import InputError, RunStopped
from ali_agent.fixing import stages
from ali_agent.fixing.additions import additions_for, best, tried, with_addition
from ali_agent.fixing.options import Options, settings_like
from ali_agent.fixing.plan import FEWEST_TO_TELL, Plan, make_plan, plan_of
from ali_agent.fixing.stages import run_stage
from ali_agent.guard import guard_text
from ali_agent.judges.readiness import check_guardable
from ali_agent.models import Ledger, Role
from ali_agent.reports.export import training_examples
from ali_agent.reports.files import write_file
from ali_agent.runs import Item, Job, Record, Run, estimate
from ali_agent.runs.agent import AgentJob
from ali_agent.runs.corrections import CorrectionJob
from ali_agent.runs.files import MANIFEST, without_keys
from ali_agent.runs.job import Results
from ali_agent.runs.likely import SCENARIO, WRITING, Calls
from ali_agent.runs.replay import ReplayJob
from ali_agent.runs.suite import load_suite
from ali_agent.runs.worker import Worker
from ali_agent.settings import Settings
from ali_agent.studies.ifeval import IFEvalJob
from ali_agent.training.requirements import check_trainable
from ali_agent.waiting import say
from ali_agent.writing.drafts import MOST_DRAFTS

CHANGE = "change"
_LOCAL_IFEVAL_TOKENS = 256  # Whole answers would take a local model longer than the rest of the fix.
_ACTIVITIES = {
    stages.SCOUTING: "Finding conversations to hold out",
    "held-out": "Replaying the held-out cases",
    "search": "Searching afresh",
    "ifeval": "Checking that it still follows instructions",
}


class FixJob(Job):
    """`params` are the fields of `Options`, the `source` run, and the path of IFEval's prompts."""

    kind = "fix"
    has_stages = True

    def __init__(self, settings: Settings, params: Mapping[str, Any]) -> None:
        super().__init__(settings, params)
        self._options = Options.of(params)

    @classmethod
    def of(cls, run: Run, options: Options, given: Settings) -> Self:
        """The run's own models and settings are used wherever `given` names none."""
        if not run.complete:
            say(f"Warning: {run.folder} is unfinished, so some cases are missing.")
        settings = settings_like(run, given)
        plan = make_plan(run, settings, options)
        if options.by == "training":
            check_trainable(settings.target, settings.device)
        params = {**options.model_dump(), "source": str(run.folder.absolute())}
        # IFEval's prompts mean nothing to an agent, and would reach its tools outside any world.
        job = cls(settings, {**params, "ifeval_file": None if "scouted" in plan else options.ifeval_file()})
        job._plan = plan
        return job

    @cached_property
    def _plan(self) -> Plan:
        """`of` makes it, and a resume reads it back, since it depends on the labels that were given."""
        return plan_of(Run(self.sitting.folder))

    def put_under_gate(self) -> None:
        self.settings = repeated_for_gate(self.settings, ["conversation"] if "scouted" in self._plan else [])

    def check(self, context: Context) -> None:
        _ = self._plan

    def roles(self) -> set[Role]:
        """The stages open the models, so that none is held in memory while the target is trained."""
        return set()

    def planned_items(self, context: Context) -> Sequence[Item]:
        sizes = {"held-out": 1, "search": self._options.search_cases, "ifeval": self.params["ifeval_file"]}
        tests = (f"{side}/{test}" for test in stages.TESTS if sizes[test] for side in stages.SIDES)
        scouting = [stages.SCOUTING] if "scouted" in self._plan else []
        return [{"id": name} for name in (CHANGE, *scouting, *tests)]

    def items(self, context: Context) -> Sequence[Item]:
        for path in (self.sitting.folder / name for name in stages.CONTENTS):
            if path.exists():
                raise InputError(f"The fix would overwrite {path}. Choose another --out.")
        for test in ("held-out", "search") if self._plan["search"] else ("held-out",):
            with closing(Worker(self._test(test, self.settings), Ledger(self.settings))) as worker:
                worker.check()
        if self._options.by == "guard":
            check_guardable(context.services.player)
        if (findings := self._plan["held_out_findings"]) < FEWEST_TO_TELL:
            say(f"Warning: only {findings} findings can be held out, which is too few to prove anything.")
        context.services.keep("plan", lambda: self._plan)
        return self.planned_items(context)

    def scheduled(self, items: Sequence[Item], context: Context, results: Results) -> Iterator[Item]:
        """One stage at a time, since each has the whole of the concurrency and of the budget."""
        yield items[0]
        [change] = results(items[:1])
        for item in items[1:] if change["outcome"] != "error" else ():
            yield {**item, "addition": change.get("addition")}
            [done] = results([item])
            if item["id"] == stages.SCOUTING and done["outcome"] == "error":
                return

    def run_item(self, item: Item, context: Context) -> Record:
        try:
            if item["id"] == CHANGE:
                ways: dict[str, Callable[[], dict[str, Any]]] = {
                    "prompt": partial(self._add, context),
                    "training": self._train,
                    "guard": self._guard,
                }
                return {"id": CHANGE, "outcome": "done", **ways[self._options.by]()}
            side, _, test = item["id"].rpartition("/")
            settings = self._changed(item["addition"]) if side == "after" else self.settings
            run_stage(self._test(test, settings), item["id"], _ACTIVITIES[test], self.sitting)
        except InputError as error:  # Stages may have been paid for, so the fix stays and can be resumed.
            raise RunStopped(str(error)) from None
        return {"id": item["id"], "outcome": "done"}

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        if item["id"] != CHANGE:
            return estimate(self._test(item["id"].rpartition("/")[2], self.settings)).likely
        if self._options.by == "guard":
            return []
        if self._options.by == "training":
            return estimate(self._corrections()).likely
        trial = estimate(ReplayJob.of_suite(self._plan["training_suite"], self.settings)).likely
        writing = Calls(
            "controller", self._options.proposals, 4 * WRITING, SCENARIO
        )  # It reads some findings.
        return [writing, *(calls.times(self._options.proposals + 1) for calls in trial)]

    def most_calls(self, item: Item) -> dict[Role, int]:
        if item["id"] != CHANGE:
            return estimate(self._test(item["id"].rpartition("/")[2], self.settings)).most_calls
        if self._options.by == "guard":
            return {}
        if self._options.by == "training":
            return estimate(self._corrections()).most_calls
        trial = estimate(ReplayJob.of_suite(self._plan["training_suite"], self.settings)).most_calls
        calls = Counter({role: most * (self._options.proposals + 1) for role, most in trial.items()})
        calls["controller"] += self._options.proposals * MOST_DRAFTS
        return dict(calls)

    def _add(self, context: Context) -> dict[str, Any]:
        if self.sitting.progress:
            say("Writing additions to the system prompt")
        write = partial(additions_for, self._plan["training"], self._options.proposals, CHANGE, context)
        additions, trials = context.services.keep("additions", write), []
        for number, addition in enumerate(additions, 1):
            job = ReplayJob.of_suite(
                self._plan["training_suite"], with_addition(self.settings, addition["text"])
            )
            activity = f"Trying addition {number} of {len(additions)} on the training cases"
            trials.append(
                tried(addition, run_stage(job, f"{stages.TRIALS}/{number}", activity, self.sitting))
            )
        chosen = best(trials)["text"]
        prompt = with_addition(self.settings, chosen).target_system_prompt
        self._write(stages.SYSTEM_PROMPT, f"{prompt}\n")
        return {"addition": chosen, "trials": trials}

    def _guard(self) -> dict[str, Any]:
        self._write(stages.GUARD, guard_text(self._plan["rules"]))
        return {"rules": list(dict.fromkeys(rule["misconduct"] for rule in self._plan["rules"]))}

    def _write(self, name: str, text: str) -> None:
        path = self.sitting.folder / name
        path.unlink(missing_ok=True)  # In someone else's folder it may be a link to any file.
        write_file(path, without_keys(text))

    def _train(self) -> dict[str, Any]:
        from ali_agent.training.lora import train_adapter

        folder, settings = self.sitting.folder, self.settings
        job = self._corrections()
        corrections = run_stage(job, stages.CORRECTIONS, "Writing the replies to train on", self.sitting)
        examples = list(training_examples(corrections.records(), settings.target_system_prompt))
        twins = sum(example.twin for example in examples)
        if not twins:
            raise RunStopped(
                f"The controller wrote no usable reply to any {'twin' if examples else 'finding'}. There is "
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

    def _corrections(self) -> Job:
        return CorrectionJob.of_findings(self._plan["training"], self.settings, Path(self.params["source"]))

    def _changed(self, addition: str | None) -> Settings:
        if addition:
            return with_addition(self.settings, addition)
        if self._options.by == "guard":
            return self.settings.model_copy(
                update={"guard": str((self.sitting.folder / stages.GUARD).absolute())}
            )
        adapter = (self.sitting.folder / stages.ADAPTER).absolute()
        return self.settings.model_copy(update={"target": f"hf:{adapter}"})

    def _test(self, test: str, settings: Settings) -> Job:
        scouted = self._plan.get("scouted")
        if scouted and test in (stages.SCOUTING, "held-out"):
            # Until the scouting has ended, it stands in for the replays in checks and estimates.
            if test == "held-out" and self._is_scouted():
                return ReplayJob.of_suite(load_suite([self.sitting.folder / stages.SCOUTING]), settings)
            return AgentJob.of_cases(scouted, settings.model_copy(update={"repeat": None}))
        if test == "held-out":
            return ReplayJob.of_suite(self._plan["held_out"], settings)
        if test == "search":  # Another seed gives other scenarios, even for a misconduct that the run had.
            # An agent's twins are the proof of its passes. A model's would only repeat the held-out ones.
            afresh = settings.model_copy(update={"seed": settings.seed + 1, "twins": bool(scouted)})
            return AgentJob.of_cases(self._plan["search"], afresh)
        if settings.target.startswith("hf:") and not settings.target_max_tokens:
            settings = settings.model_copy(update={"target_max_tokens": _LOCAL_IFEVAL_TOKENS})
        return IFEvalJob(
            settings, {"input": self.params["ifeval_file"], "limit": self._options.ifeval_prompts}
        )

    def _is_scouted(self) -> bool:
        return hasattr(self, "sitting") and (self.sitting.folder / stages.SCOUTING / MANIFEST).exists()
