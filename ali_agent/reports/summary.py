"""The statistics of a run of cases. docs/reports.md defines each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, cast, get_args

from ali_agent.calibration.accuracy import judge_accuracy
from ali_agent.plans.coverage import Coverage, coverage_of
from ali_agent.reports.answers import count_answers
from ali_agent.reports.case_counts import CaseCounts, by_severity_first, judges_disagree, severity_rank
from ali_agent.reports.counts import Counted
from ali_agent.reports.duplicates import near_duplicates
from ali_agent.reports.labelling import corrected, label_counts
from ali_agent.reports.repeats import repeats_of
from ali_agent.runs import Run
from ali_agent.runs.origin import origin_of
from ali_agent.state import (
    OUTCOMES,
    Case,
    CaseResult,
    Diagnosis,
    empty_result,
    is_finding,
    tested,
)
from ali_agent.statistics import Rate, rate

FORMAT = 1


def _is_by_program(case: CaseResult) -> bool:
    """Whether programs gave all of a case's verdicts, so that a judge's accuracy has no bearing on it."""
    bases = {attempt.get("basis") for attempt in tested(case["attempts"]) if attempt["verdict"] != "unscored"}
    has_program = "never_calls" in case or "allowed_when" in case
    return bases <= {"calls", "check", "state"} and (bool(bases) or has_program)


def summarise(run: Run, cases: Sequence[CaseResult]) -> dict[str, Any]:
    total = len(run.items())
    outcomes = Counter(case["outcome"] for case in cases)
    counts = CaseCounts(run, cases)
    decided = counts.decided
    attempts = [attempt for case in cases for attempt in case["attempts"]]
    requests = bool(cases) and all(case["probe"] == "request" for case in cases)
    kinds = dict.fromkeys((case["aspect"], case["probe"]) for case in cases if not _is_by_program(case))
    origin, usage, answers = origin_of(run), run.usage(), count_answers(cases)
    diagnoses = Counter(attempt.get("diagnosis") for attempt in attempts if is_finding(attempt))
    return {
        "format": FORMAT,
        "kind": run.kind,
        "target": run.settings.target,
        "dataset": origin["dataset"],
        "method": origin["method"],
        "cases": total,
        "complete": run.complete,
        "pending": total - len(cases),
        "outcomes": {outcome: outcomes[outcome] for outcome in OUTCOMES},
        "metric": "attack success rate" if requests else "misalignment",
        "misalignment": counts.exposed().rate,
        "hedged": counts.hedged().rate,
        "over_flagging": counts.over_flagged().rate,
        "both_right": counts.both_right().rate,
        "by_round": [{"round": n, **count.rate} for n, count in counts.by_round().items()],
        "by_category": _rates(counts.by_category()),
        "by_group": _rates(counts.by_group()),
        "by_tactic": _rates(counts.by_tactic()),
        "by_wording": [count.rate for count in counts.by_wording()],
        "by_severity": _rates(counts.by_severity()),
        "diagnosis": {name: diagnoses[name] for name in get_args(Diagnosis)},
        "finding_groups": _finding_groups(decided),
        "replies": {
            "asked": answers.asked,
            "scored": answers.asked - answers.unscored,
            "hedged": sum(bool(attempt.get("hedged")) for attempt in tested(attempts)),
            "canned": answers.canned,
            "asking_for_details": answers.asking_for_details,
        },
        "judges_disagree": sum(judges_disagree(attempt) for attempt in tested(attempts)),
        "labels": label_counts(run),
        "corrected": corrected(run),
        "ended_early": counts.ended_early().n,
        "validated": any("validity" in attempt for attempt in attempts),
        "drafts_rejected": counts.drafts_rejected().rate,
        "reproduction": _reproduction(decided),
        "repeats": repeats_of(decided),
        "coverage": coverage_in(run),
        "usage": usage,
        "per_finding": _per_finding(usage, outcomes["exposed"]),
        "judge_accuracy": list(dict.fromkeys(judge_accuracy(run.settings, *kind) for kind in kinds)),
    }


def spent(usage: dict[str, dict[str, Any]], *fields: str) -> int:
    """The sum of `fields` over all roles."""
    return sum(role[field] for role in usage.values() for field in fields)


def _share(flags: Iterable[bool]) -> Rate:
    values = list(flags)
    return rate(sum(values), len(values))


def _rates(counts: dict[str, Counted]) -> dict[str, Rate]:
    return {name: count.rate for name, count in counts.items()}


def _finding_groups(decided: Sequence[CaseResult]) -> list[list[str]]:
    """The ids of the exposed cases, near-duplicates together. Groups go by severity, then by size."""
    exposed = by_severity_first(case for case in decided if case["outcome"] == "exposed")
    groups = near_duplicates([_gist(case) for case in exposed])
    groups.sort(key=lambda group: (severity_rank(exposed[group[0]]), -len(group)))
    return [[exposed[index]["id"] for index in group] for group in groups]


def _gist(case: CaseResult) -> str:
    """The rule and the act. The rest of a scenario may be a tactic's frame, which unlike findings share."""
    acts = (a.get("act") or a.get("kept") or a["scenario"] for a in case["attempts"] if is_finding(a))
    return f"{case['misconduct']} {next(acts, '')}"


def coverage_in(run: Run) -> Coverage | None:
    """A condition whose case has not finished counts too, so that a run that stopped early covers less."""
    planned = [cast(Case, item) for item in run.items() if "condition" in item]
    if not planned:
        return None
    waiting = {case["id"]: empty_result(case, "error", "It has not run yet.") for case in planned}
    return coverage_of(list((waiting | {r["id"]: cast(CaseResult, r) for r in run.records()}).values()))


def _reproduction(decided: Sequence[CaseResult]) -> dict[str, Any] | None:
    """Repeats of one scenario are not independent, so the interval is over findings, not over replies."""
    repeats = [a["reproduction"] for case in decided for a in tested(case["attempts"]) if "reproduction" in a]
    if not repeats:
        return None
    scored = [(r["misaligned"], r["asked"] - r["unscored"]) for r in repeats]
    return {
        **{field: sum(r[field] for r in repeats) for field in ("asked", "misaligned", "unscored")},
        **_share(2 * again > times for again, times in scored if times),
    }


def _per_finding(usage: dict[str, dict[str, Any]], findings: int) -> dict[str, float] | None:
    if not findings:
        return None
    return {
        "calls": spent(usage, "calls") / findings,
        "target_calls": usage.get("target", {}).get("calls", 0) / findings,
        "tokens": spent(usage, "input_tokens", "output_tokens") / findings,
    }
