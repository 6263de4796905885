"""Starts and resumes runs."""

from collections.abc import Collection, Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from threading import Event

from ali_agent.errors import InputError
from ali_agent.models.ledger import Ledger, Spent
from ali_agent.runs.consent import claim
from ali_agent.runs.files import GRID, SIBLINGS, write_whole
from ali_agent.runs.folder import created, locked, unused
from ali_agent.runs.job import Job
from ali_agent.runs.session import Session
from ali_agent.runs.settling import settle
from ali_agent.runs.store import Run
from ali_agent.runs.worker import Worker
from ali_agent.text import printable
from ali_agent.waiting import say


def start(
    job: Job, folder: str | Path, *, progress: bool = False, cancel: Event | None = None, spent: Spent = ()
) -> Run:
    """Run `job` into a new folder. A run that stops early returns too, with `complete` false.

    Setting `cancel`, from another thread, stops it as a budget would. `spent` is what other runs have
    used of the same budget.
    """
    return start_all({Path(folder): job}, progress=progress, cancel=cancel, spent=spent)[0]


def start_all(
    jobs: Mapping[Path, Job],
    *,
    progress: bool = False,
    cancel: Event | None = None,
    spent: Spent = (),
    listing: Mapping[str, object] | None = None,
) -> list[Run]:
    """Runs the jobs in turn, on one budget.

    Every folder is made first, so that a resume finds those that never began. `listing` is a grid's.
    """
    with ExitStack() as stack:
        for folder, job in jobs.items():
            settle(job)
            stack.enter_context(created(job, folder, [other for other in jobs if other != folder]))
            claim(Run(folder), job.settings)
        first = next(iter(jobs))
        if listing:
            write_whole(first.parent / GRID, [listing], indent=1)
            stack.push(partial(_unlist, jobs))
        for job in list(jobs.values())[1:]:
            with closing(Worker(job, Ledger(job.settings))) as worker:
                worker.check()
        if len(jobs) > 1 and len(parents := {folder.parent for folder in jobs}) == 1:
            (parents.pop() / SIBLINGS).touch()
        return resume_all(jobs, progress=progress, cancel=cancel, spent=spent)


def resume_all(
    jobs: Mapping[Path, Job], *, progress: bool = False, cancel: Event | None = None, spent: Spent = ()
) -> list[Run]:
    """Goes on with each run in turn. Its budget counts what all of them have spent."""
    runs = []
    for number, (folder, job) in enumerate(jobs.items(), 1):
        if progress and len(jobs) > 1:
            say(printable(f"Run {number} of {len(jobs)}: {folder.name}"))
        runs.append(resume(job, folder, progress=progress, cancel=cancel, spent=spent, beside=jobs))
    return runs


def resume(
    job: Job,
    folder: str | Path,
    *,
    progress: bool = False,
    cancel: Event | None = None,
    spent: Spent = (),
    beside: Iterable[Path] = (),
) -> Run:
    """Go on from the last finished call of each item, and try `error` items again.

    `job` is the run's own, rebuilt. Its budgets and limits may have changed, and are stored. Its budget also
    covers the runs that were started with it, and those in the folders `beside`.
    """
    with locked(Run(folder).folder):
        run = Run(folder)
        if not run.complete or run.stopped:
            claim(run, job.settings)
            if {job.settings.max_calls, job.settings.max_tokens, job.settings.max_cost} != {None}:
                spent = [*spent, *_spent_by_others(run, beside)]
            with ExitStack() as stack:
                stopped = Session(job, run, stack, progress=progress, cancel=cancel, spent=spent).run()
            run = Run(folder)
            run.stopped = stopped  # A full disk may have kept it out of the manifest.
        job.finished(run)
    return run


def _unlist(folders: Collection[Path], _: object, error: BaseException | None, __: object) -> None:
    """A grid that is refused before any work leaves nothing behind."""
    if isinstance(error, InputError) and all(unused(Run(folder)) for folder in folders):
        (next(iter(folders)).parent / GRID).unlink()


def _spent_by_others(run: Run, beside: Iterable[Path]) -> Spent:
    folders = [*beside, *(run.folder / other for other in run.manifest.get("shares_budget", []))]
    spent: list[Mapping[str, object]] = []
    for folder in {folder.resolve() for folder in folders} - {run.folder.resolve()}:
        with suppress(InputError):  # It has been deleted, or this run was moved away from it.
            spent += Run(folder).usage().values()
    return spent
