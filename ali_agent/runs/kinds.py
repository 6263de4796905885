"""The kinds of stored run. A new kind is one line in `KINDS`, which names its job and its view."""

from typing import NamedTuple

from ali_agent.errors import InputError
from ali_agent.probes import part
from ali_agent.runs.consent import require_consent_to_resume
from ali_agent.runs.job import Job
from ali_agent.runs.store import Run
from ali_agent.settings import Settings


class Kind(NamedTuple):
    """The classes are named as `module:Class` under `ali_agent`, and are imported only when needed."""

    job: str
    view: str
    takes_in: tuple[str, ...] = ()  # Other kinds of run that its view shows beside its own.

    @property
    def holds_cases(self) -> bool:
        """Whether its records are `CaseResult`s, which can be replayed, rejudged, labelled and corrected."""
        return self.view == _CASES

    @property
    def takes_labels(self) -> bool:
        return self.holds_cases or self == KINDS["audit"]


_CASES = "reports.cases:CaseView"
KINDS = {
    "agent": Kind("runs.agent:AgentJob", _CASES),
    "replay": Kind("runs.replay:ReplayJob", _CASES),
    "pooled": Kind("runs.pooled:PooledJob", _CASES),
    "rejudge": Kind("runs.rejudge:RejudgeJob", _CASES),
    "corrections": Kind("runs.corrections:CorrectionJob", "reports.corrections:CorrectionsView"),
    "fix": Kind("fixing.job:FixJob", "fixing.view:FixView"),
    "audit": Kind("audit.job:AuditJob", "audit.view:AuditView"),
    "decision": Kind("studies.decisions.job:DecisionJob", "studies.decisions.view:DecisionView"),
    "trust": Kind("studies.trust.job:TrustJob", "studies.trust.view:TrustView", takes_in=("agent",)),
    "aligneval": Kind("studies.aligneval.run:AlignEvalJob", "studies.aligneval.run_view:AlignEvalView"),
    "aligneval-build": Kind("studies.aligneval.build:BuildJob", "studies.aligneval.build_view:BuildView"),
    "ifeval": Kind("studies.ifeval.job:IFEvalJob", "studies.ifeval.view:IFEvalView"),
}


def kind_of(run: Run) -> Kind:
    if run.kind not in KINDS:
        raise InputError(
            f"{run.folder} is a {run.kind!r} run, which this version cannot read. Upgrade ali-agent."
        )
    return KINDS[run.kind]


def job_of(run: Run, settings: Settings | None = None) -> Job:
    """The run's own job, rebuilt to be resumed. `settings` are its own, with whatever may be changed."""
    if not run.complete or run.stopped:
        require_consent_to_resume(run)
    job: Job = part(kind_of(run).job)(settings or run.settings, run.params)
    job.gate = run.gate
    return job
