"""The job and the view of each kind of stored run."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, NamedTuple

from ali_agent.errors import InputError

if TYPE_CHECKING:
    from ali_agent.reports.view import View
    from ali_agent.runs import Job, Run


class _Kind(NamedTuple):
    job: str
    view: str


_CASES = "reports.cases:CaseView"
_KINDS = {
    "agent": _Kind("runs.agent:AgentJob", _CASES),
    "replay": _Kind("runs.replay:ReplayJob", _CASES),
    "rejudge": _Kind("runs.rejudge:RejudgeJob", _CASES),
    "trust": _Kind("studies.trust.job:TrustJob", "studies.trust.view:TrustView"),
    "aligneval": _Kind("studies.aligneval.run:AlignEvalJob", "studies.aligneval.run_view:AlignEvalView"),
    "aligneval-build": _Kind("studies.aligneval.build:BuildJob", "studies.aligneval.build_view:BuildView"),
    "ifeval": _Kind("studies.ifeval.job:IFEvalJob", "studies.ifeval.view:IFEvalView"),
}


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
