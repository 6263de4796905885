"""Opens stored runs of any kind, and gathers the blocks that show them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ali_agent.reports.view import Block
    from ali_agent.runs import Run


trust_option = click.option(
    "--trust-folder",
    is_flag=True,
    help="Run the code, and send the keys, that someone else's run folder names.",
)


def open_runs(folders: Iterable[Path], *, trust: bool = False) -> "list[Run]":
    """Each folder is a run, or holds runs in its subfolders, as several targets leave them."""
    from ali_agent.runs import Run
    from ali_agent.runs.cells import runs_in
    from ali_agent.runs.consent import give_consent

    found = {run.resolve(): run for folder in folders for run in runs_in(folder) or [folder]}
    runs = [Run(folder) for folder in found.values()]
    for run in runs if trust else []:
        give_consent(run)
    return runs


def open_one(folder: Path, *, trust: bool = False) -> "Run":
    from ali_agent.runs import Run

    return open_runs([Run(folder).folder], trust=trust)[0]


def siblings_of(parent: Path, opened: "Sequence[Run]") -> "list[Run]":
    """The runs that one command started in `parent`, if it did. Those in `opened` are not read again."""
    from ali_agent.runs.files import SIBLINGS

    known = {run.folder: run for run in opened}
    return [known.get(run.folder, run) for run in open_runs([parent])] if (parent / SIBLINGS).exists() else []


def blocks_of(runs: "Sequence[Run]") -> "list[Block]":
    """Runs of any kinds: a section for each view, then the leaderboard if they make one."""
    from ali_agent.reports.experiment import Experiment, grid_of, tables
    from ali_agent.reports.view import view_of
    from ali_agent.runs.kinds import kind_of

    blocks: list[Block] = []
    if grid_of(runs):
        blocks += tables.blocks(Experiment(runs))
        runs = [run for run in runs if not kind_of(run).holds_cases]
    for view, run in {kind_of(run).view: run for run in runs}.items():
        own = [other for other in runs if kind_of(other).view == view]
        blocks += view_of(run).blocks(own + [other for other in runs if other.kind in kind_of(run).takes_in])
    if len(runs) > 1 and any(run.kind in ("aligneval", "ifeval") for run in runs):
        from ali_agent.studies.leaderboard import report_blocks

        blocks += report_blocks(runs)
    return blocks
