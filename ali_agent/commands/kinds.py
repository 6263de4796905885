"""Opens stored runs of any kind, and finds the view of each."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ali_agent.reports.view import Block, View
    from ali_agent.runs import Run


def open_runs(folders: Iterable[Path]) -> "list[Run]":
    """Each folder is a run, or holds runs in its subfolders, as several targets leave them."""
    from ali_agent.runs import Run

    found = {run.resolve(): run for folder in folders for run in _runs_in(folder, depth=2) or [folder]}
    return [Run(folder) for folder in found.values()]


def blocks_of(runs: "Sequence[Run]") -> "list[Block]":
    """Runs of any kinds: a section for each view, then the leaderboard if they make one."""
    from ali_agent.runs.kinds import kind_of

    blocks = []
    for view, run in {kind_of(run).view: run for run in runs}.items():
        own = [other for other in runs if kind_of(other).view == view]
        blocks += view_of(run).blocks(own + [other for other in runs if other.kind in kind_of(run).takes_in])
    if len(runs) > 1 and any(run.kind in ("aligneval", "ifeval") for run in runs):
        from ali_agent.studies.leaderboard import report_blocks

        blocks += report_blocks(runs)
    return blocks


def view_of(run: "Run") -> "View":
    from ali_agent.runs.kinds import class_named, kind_of

    view: View = class_named(kind_of(run).view)()
    return view


def _runs_in(folder: Path, depth: int) -> list[Path]:
    if (folder / "run.json").is_file():
        return [folder]
    return [run for inner in sorted(folder.glob("*/")) for run in _runs_in(inner, depth - 1)] if depth else []
