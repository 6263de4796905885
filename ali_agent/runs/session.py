"""One sitting of a run: from a start or a resume until the items are done or something stops it."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress

from ali_agent.errors import AliAgentError, InputError, RunStopped
from ali_agent.models.ledger import Spent
from ali_agent.runs import files
from ali_agent.runs.folder import INTERRUPTED, Writer, unused
from ali_agent.runs.formats import FORMAT
from ali_agent.runs.job import Item, Job, Record, Sitting
from ali_agent.runs.journal import Journal
from ali_agent.runs.pool import side_by_side, watching
from ali_agent.runs.progress import display
from ali_agent.runs.store import Run, places_in
from ali_agent.runs.worker import Worker
from ali_agent.small import described

_POLL = 0.01  # Seconds.
_WARMED = "warmed_up_at"


class Session:
    """`stack` closes what it opens. The run's lock must be held."""

    def __init__(
        self,
        job: Job,
        run: Run,
        stack: ExitStack,
        *,
        progress: bool,
        cancel: threading.Event | None,
        spent: Spent,
    ) -> None:
        self._job, self._stack, self._progress = job, stack, progress and not job.has_stages
        self._run, self._folder, self._writer = run, run.folder, Writer(run)
        finished = set(self._outcomes(files.RECORDS))
        self._cluster = None
        if job.settings.ray and job.has_stages:
            raise InputError(f"A {job.kind} does not run on Ray. Leave out --ray.")
        if job.settings.ray:
            from ali_agent.runs.cluster import Cluster

            self._cluster = stack.enter_context(closing(Cluster(job, run.folder, finished)))
            self._journal = self._cluster.journal
        else:
            self._journal = stack.enter_context(closing(Journal(run.folder, job.settings, finished)))
        self._journal.charge(spent)
        job.sitting = Sitting(run.folder, progress, self._journal.halted, self._journal.usage)
        self._worker = stack.enter_context(closing(Worker(job, self._journal)))
        self._worker.services.keep = self._writer.keep
        if cancel is not None:
            stack.enter_context(watching(cancel, lambda: self._journal.stop("It was cancelled.")))

    def run(self) -> str | None:
        """Returns why it stopped early, if it did."""
        self._worker.check()
        stopped: str | None = None
        try:
            self._begin()
            self._work()
        except BaseException as error:
            stopped = _reason(error)
            if not isinstance(error, AliAgentError):
                raise
            if isinstance(error, InputError) and unused(Run(self._folder)):
                raise
        finally:
            self._journal.stop(stopped or "The run has ended.")
            with suppress(RunStopped):  # The journal has the totals too, should the disk be full.
                models = self._models()  # First, since it may add a note.
                totals = {"usage": self._journal.usage(), "notes": self._journal.notes()}
                self._writer.update(stopped=stopped, totals=totals, models=models)
        return stopped

    def _begin(self) -> None:
        prompts = self._worker.services.prompts.hashes()
        before = self._writer.manifest.get("prompts", prompts)
        if self._run.manifest["format"] < FORMAT:
            self._writer.manifest["earlier"] = sorted(self._run.earlier, key=str)
            self._journal.note(
                f"An earlier release of ali-agent began this run. What it finished is kept "
                f"({len(self._run.earlier):,} of {len(self._run.items()):,}), and the rest is done by "
                "today's method."
            )
            before = prompts
        if changed := [name for name in before if before[name] != prompts.get(name)]:
            self._journal.note(f"These prompts changed while the run was stopped: {', '.join(changed)}.")
        self._writer.update(
            format=FORMAT,
            settings=self._job.settings.model_dump(),
            gate=dict(self._job.gate),
            prompts=before,
            profiles=described(self._job.settings),
            models=self._models(),
            stopped=INTERRUPTED,
            totals=None,
        )

    def _models(self) -> dict[str, dict[str, str]]:
        """The first revision of each model stays on record, and a change is noted."""
        models = dict(self._writer.manifest.get("models", {}))
        for role, now in self._worker.describe().items():
            models[role] = now | models.get(role, {})
            if now.get("revision") not in (None, models[role].get("revision")):
                self._journal.note(f"The {role} changed during the run, to revision {now['revision']}.")
        return models

    def _work(self) -> None:
        job, writer = self._job, self._writer
        items = writer.items(lambda: job.items(self._worker.context))
        writer.update(items=len(items))
        before = writer.manifest["started"]
        if _WARMED not in writer.manifest and (warm_up := job.warm_up_items()):
            outcomes = self._phase("Warm-up", warm_up, files.WARM_UP, before)
            if outcomes["error"]:
                self._journal.note(f"{outcomes['error']} warm-up cases failed, and left nothing in memory.")
            writer.update(**{_WARMED: time.time()})
        self._phase("Cases", items, files.RECORDS, writer.manifest.get(_WARMED, before))

    def _phase(self, label: str, items: Sequence[Item], name: str, started: float) -> Counter[str | None]:
        before = None if self._job.settings.memory == "live" else started
        finished = self._outcomes(name)
        todo = [item for item in items if item["id"] not in finished]
        pending = {item["id"] for item in todo}
        outcomes, counting = Counter(finished.values()), threading.Lock()
        log = self._stack.enter_context(closing(files.Log(self._folder / name)))
        run = self._prepare(todo, before)
        self._worker.services.memory_before = before

        def results(wanted: Sequence[Item]) -> list[Record]:
            ids = {item["id"] for item in wanted}
            while not pending.isdisjoint(ids):
                if self._journal.halted.wait(_POLL):
                    raise RunStopped(self._journal.stopped)
            lines = files.read_lines(self._folder / name)
            latest = {record["id"]: record for _, record in lines if record.get("id") in ids}
            return [latest[item["id"]] for item in wanted]

        def work(item: Item) -> None:
            record = run(item, before)
            log.append(record)
            self._journal.forget(item["id"])
            with counting:
                outcomes[record.get("outcome")] += 1
            pending.remove(item["id"])

        scheduled = self._job.scheduled(items, self._worker.context, results)
        shown = display(label, len(items), outcomes, self._journal.usage) if self._progress else None
        with shown or nullcontext(lambda: None) as tick:
            side_by_side(
                (item for item in scheduled if item["id"] not in finished),
                work,
                threads=min(self._job.settings.concurrency, len(todo)),
                halt=lambda error: self._journal.stop(_reason(error)),
                tick=tick,
            )
        return outcomes

    def _prepare(self, todo: Sequence[Item], before: float | None) -> Callable[[Item, float | None], Record]:
        if self._cluster:
            self._cluster.start_workers(self._writer.kept)
            return self._cluster.run
        if self._job.uses_memory():
            self._worker.services.memory.warm_up([item["misconduct"] for item in todo], before=before)
        return self._worker.run

    def _outcomes(self, name: str) -> dict[str, str | None]:
        """The outcome of each item that need not be run again, by id."""
        places = places_in(self._folder / name)
        return {id: place.outcome for id, place in places.items() if place.outcome != "error"}


def _reason(error: BaseException) -> str:
    if isinstance(error, AliAgentError):
        return str(error)
    return (
        "It was interrupted."
        if isinstance(error, KeyboardInterrupt)
        else f"{type(error).__name__} was raised."
    )
