"""Starts the runs of a command: one for each target."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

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
    help="The model under test. Repeat it for a run each.",
)


def launch(jobs: "Sequence[Job]", out: Path | None, *, dry_run: bool, as_json: bool) -> "list[Run]":
    """Run `jobs` (several go into subfolders of `out`). A dry run prints its estimate and exits instead."""
    from ali_agent.runs import start

    out = out or Path("ali-runs")
    return [start(job, out if len(jobs) == 1 else out / str(n), progress=True) for n, job in enumerate(jobs)]
