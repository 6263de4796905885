"""Starts the runs of a command: one for each target, or a grid."""

import gc
import os
import shlex
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.console import INTERRUPTED
from ali_agent.text import printable

if TYPE_CHECKING:
    from ali_agent.runs import Job, Run
    from ali_agent.runs.grid import Grid

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The run's folder  [default: under ali-runs/]",
)
dry_run_option = click.option(
    "--dry-run", is_flag=True, help="Estimate the calls, tokens and dollars, and stop."
)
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
    from ali_agent.runs import start_all
    from ali_agent.runs.cells import folder_name

    named: dict[str, Job] = {}
    for job in jobs:
        named[folder_name([job.settings.target.partition(":")[2]], named)] = job
    out = _prepared(named, out, dry_run=dry_run, as_json=as_json)
    with running(out):
        runs = start_all(
            {out / name if len(jobs) > 1 else out: job for name, job in named.items()}, progress=True
        )
    advise(runs, out)
    return runs


def launch_grid(grid: "Grid", out: Path | None, *, dry_run: bool, as_json: bool) -> "list[Run]":
    """As `launch`."""
    from ali_agent.runs.grid import start_grid

    out = _prepared({name: job for name, (_, job) in grid.items()}, out, dry_run=dry_run, as_json=as_json)
    with running(out):
        runs = start_grid(grid, out, progress=True)
    advise(runs, out)
    return runs


def _prepared(jobs: "Mapping[str, Job]", out: Path | None, *, dry_run: bool, as_json: bool) -> Path:
    """Gives the jobs their gate, and returns the command's folder."""
    from ali_agent.commands.dry_run import print_estimates
    from ali_agent.reports.ci import keep_gate
    from ali_agent.runs.cells import folder_name

    for job in jobs.values():
        # The labels that a fix is given are about the run that it mends.
        keep_gate(job, _flags() | ({"labels": None} if job.kind == "fix" else {}))
    if dry_run:
        print_estimates(jobs, as_json=as_json)
        raise SystemExit(0)
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{next(iter(jobs.values())).kind}"
    return out or Path(
        "ali-runs", folder_name([name], {path.name for path in Path("ali-runs").glob(f"{name}*")})
    )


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
    names = defaultdict(list)
    for run in (run for run in runs if not run.complete):
        errors = f"{run.unfinished} of {len(run.items())} ended in an error. {run.first_error}"
        names[f"Stopped early. {run.stopped}" if run.stopped else errors].append(run.folder.name)
    for why, (first, *others) in names.items():
        name = f"{first} and {len(others)} more: " if others else f"{first}: " if len(runs) > 1 else ""
        click.echo(printable(name + why), err=True)
    if names:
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
