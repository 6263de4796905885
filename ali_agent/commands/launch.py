"""Starts the runs of a command: one for each target."""

import gc
import json
import os
import re
import shlex
import sys
import time
from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.console import INTERRUPTED
from ali_agent.text import printable

if TYPE_CHECKING:
    from ali_agent.runs import Job, Run

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The run's folder  [default: under ali-runs/]",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Print the most calls that the run can make.")
targets_option = click.option(
    "--target",
    "targets",
    multiple=True,
    metavar="SPEC",
    help="The model under test. Repeat it to test several.",
)


def launch(jobs: "Sequence[Job]", out: Path | None, *, dry_run: bool, as_json: bool) -> "list[Run]":
    """Run `jobs` (several go into subfolders of `out`). A dry run prints its estimate and exits instead.

    The runs share one budget, and each keeps the gate that the running command's flags set.
    """
    from ali_agent.reports.ci import keep_gate
    from ali_agent.reports.limits import Limits
    from ali_agent.runs import start_all

    for job in jobs if Limits.of(_flags()) else ():
        job.put_under_gate()
    if dry_run:
        _print_estimates(jobs, as_json=as_json)
        raise SystemExit(0)
    if out is None:
        name = f"{time.strftime('%Y%m%d-%H%M%S')}-{jobs[0].kind}"
        out = _free(Path("ali-runs", name), taken=set(Path("ali-runs").glob(f"{name}*")))
    folders: dict[Path, Job] = {}
    for job in jobs:
        # The labels that a fix is given are about the run that it mends.
        keep_gate(job, _flags() | ({"labels": None} if job.kind == "fix" else {}))
        name = re.sub(r"[^\w.-]+", "-", job.settings.target.partition(":")[2]).strip("-.")[-80:] or "run"
        folders[out if len(jobs) == 1 else _free(out / name, taken=folders)] = job
    with running(out):
        runs = start_all(folders, progress=True)
    advise(runs, out)
    return runs


@contextmanager
def running(folder: Path | None) -> Iterator[None]:
    """What a user's own model prints stays off standard output, and Ctrl-C or SIGTERM ends the program."""
    # Every call in flight waits while the collector walks all that the libraries have loaded.
    gc.set_threshold(50_000)
    try:
        with redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt:
        advice = _how_to_resume(folder) if folder else "The same command goes on from here."
        click.echo(f"\nInterrupted. {advice}", err=True)
        from ali_agent.worlds import close_worlds

        close_worlds()
        os._exit(INTERRUPTED)  # All is on disk. An orderly exit would wait for calls in flight.


def advise(runs: "Sequence[Run]", folder: Path) -> None:
    """Say why any run is unfinished, and how to go on."""
    unfinished = [run for run in runs if not run.complete]
    for run in unfinished:
        name = f"{run.folder.name}: " if len(runs) > 1 else ""
        if run.stopped:
            why = f"Stopped early. {run.stopped}"
        else:
            why = f"{run.unfinished} of {len(run.items())} ended in an error. {run.first_error}"
        click.echo(printable(name + why), err=True)
    if unfinished:
        click.echo(_how_to_resume(folder), err=True)


def warn_if_unfinished(run: "Run") -> None:
    if not run.complete:
        click.echo(printable(f"Warning: {run.folder} is unfinished, so some cases are missing."), err=True)


def _how_to_resume(folder: Path) -> str:
    """The files for CI are named again. A run does not keep them, since its folder may be someone else's."""
    files = [f"--{name}={path}" for name in ("junit", "markdown") if (path := _flags().get(name))]
    return printable(f"To go on: ali-agent resume {shlex.join([str(folder), *files])}")


def _flags() -> dict[str, Any]:
    return dict(click.get_current_context().params)


def _free(path: Path, taken: Container[Path]) -> Path:
    names = (path.with_name(f"{path.name}-{number}") for number in count(2))
    return next(name for name in names if name not in taken) if path in taken else path


def _print_estimates(jobs: "Sequence[Job]", *, as_json: bool) -> None:
    from ali_agent.runs import estimate

    summaries = []
    for job in jobs:
        items, calls = estimate(job)
        target, total = job.settings.target, sum(calls.values())
        most_calls = dict([*calls.items(), ("total", total)])
        summaries.append({"target": target, "cases": items, "most_calls": most_calls})
        if not as_json:
            noun = "stages" if job.has_stages else "cases"
            roles = ", ".join(f"{role} {most:,}" for role, most in calls.items())
            click.echo(printable(f"{target}: {items:,} {noun}, at most {total:,} calls ({roles})."))
    if as_json:
        body = summaries[0] if len(jobs) == 1 else {"runs": summaries}
        click.echo(json.dumps({"format": 1, "dry_run": True, **body}))
