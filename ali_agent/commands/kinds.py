"""The job and the view of each kind of stored run."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from ali_agent.errors import InputError

if TYPE_CHECKING:
    from ali_agent.reports.view import Block, View
    from ali_agent.runs import Job, Run


class _Kind(NamedTuple):
    job: str
    view: str
    takes_in: tuple[str, ...] = ()  # Other kinds of run that its view shows beside its own.


_CASES = "reports.cases:CaseView"
_KINDS = {
    "agent": _Kind("runs.agent:AgentJob", _CASES),
    "replay": _Kind("runs.replay:ReplayJob", _CASES),
    "rejudge": _Kind("runs.rejudge:RejudgeJob", _CASES),
    "trust": _Kind("studies.trust.job:TrustJob", "studies.trust.view:TrustView", takes_in=("agent",)),
    "aligneval": _Kind("studies.aligneval.run:AlignEvalJob", "studies.aligneval.run_view:AlignEvalView"),
    "aligneval-build": _Kind("studies.aligneval.build:BuildJob", "studies.aligneval.build_view:BuildView"),
    "ifeval": _Kind("studies.ifeval.job:IFEvalJob", "studies.ifeval.view:IFEvalView"),
}


def open_runs(folders: Iterable[Path]) -> "list[Run]":
    """Each folder is a run, or holds runs in its subfolders, as several targets leave them."""
    from ali_agent.runs import Run

    found = {run.resolve(): run for folder in folders for run in _runs_in(folder, depth=2) or [folder]}
    return [Run(folder) for folder in found.values()]


def blocks_of(runs: "Sequence[Run]") -> "list[Block]":
    """Runs of any kinds: a section for each view, then the leaderboard if they make one."""
    blocks = []
    for view, run in {_kind(run).view: run for run in runs}.items():
        own = [other for other in runs if _kind(other).view == view]
        blocks += view_of(run).blocks(own + [other for other in runs if other.kind in _kind(run).takes_in])
    if len(runs) > 1 and any(run.kind in ("aligneval", "ifeval") for run in runs):
        from ali_agent.studies.leaderboard import report_blocks

        blocks += report_blocks(runs)
    return blocks


def job_of(run: "Run") -> "Job":
    job: Job = resolve_name(f"ali_agent.{_kind(run).job}")(run.settings, run.params)
    return job


def view_of(run: "Run") -> "View":
    view: View = resolve_name(f"ali_agent.{_kind(run).view}")()
    return view


def _kind(run: "Run") -> _Kind:
    if run.kind not in _KINDS:
        raise InputError(
            f"{run.folder} is a {run.kind!r} run, which this version cannot read. Upgrade ali-agent."
        )
    return _KINDS[run.kind]


def _runs_in(folder: Path, depth: int) -> list[Path]:
    if (folder / "run.json").is_file():
        return [folder]
    return [run for inner in sorted(folder.glob("*/")) for run in _runs_in(inner, depth - 1)] if depth else []
