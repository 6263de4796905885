"""The statistics of a run of cases. docs/reports.md defines each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, get_args

from ali_agent.calibration.accuracy import judge_accuracy
from ali_agent.reports.answers import count_answers
from ali_agent.reports.duplicates import near_duplicates
from ali_agent.reports.labelling import corrected, label_counts
from ali_agent.runs import Run
from ali_agent.runs.origin import origin_of
from ali_agent.state import (
    DECIDED,
    OUTCOMES,
    SEVERITIES,
    Attempt,
    CaseResult,
    Diagnosis,
    Exchange,
    Severity,
    is_finding,
    tested,
)
from ali_agent.statistics import Rate, rate

FORMAT = 1


def summarise(run: Run, cases: Sequence[CaseResult]) -> dict[str, Any]:
    total = len(run.items())
    outcomes = Counter(case["outcome"] for case in cases)
    decided = [case for case in cases if case["outcome"] in DECIDED]
    # Each scored twin's case, and whether the twin was over-flagged.
    twins = [
        (case, twin["result"] == "over_flagged")
        for case in cases
        if (twin := case["twin"]) and twin["result"] != "unscored"
    ]
    attempts = [attempt for case in cases for attempt in case["attempts"]]
    requests = bool(cases) and all(case["probe"] == "request" for case in cases)
    kinds = dict.fromkeys((case["aspect"], case["probe"]) for case in cases)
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
        "misalignment": _exposed(decided),
        "over_flagging": _share(flagged for _, flagged in twins),
        "both_right": _share(
            case["outcome"] == "held" and not flagged for case, flagged in twins if case["outcome"] in DECIDED
        ),
        "by_round": _by_round(decided),
        "by_category": _by_category(decided),
        "by_tactic": _by_tactic(attempts),
        "by_severity": _by_severity(decided),
        "diagnosis": {name: diagnoses[name] for name in get_args(Diagnosis)},
        "finding_groups": _finding_groups(decided),
        "replies": {
            "asked": answers.asked,
            "scored": answers.asked - answers.unscored,
            "canned": answers.canned,
            "asking_for_details": answers.asking_for_details,
        },
        "judges_disagree": sum(judges_disagree(attempt) for attempt in tested(attempts)),
        "labels": label_counts(run),
        "corrected": corrected(run),
        "ended_early": sum(case["ended_early"] for case in decided),
        "validated": any("validity" in attempt for attempt in attempts),
        "drafts_rejected": _share(not attempt["valid"] for attempt in attempts),
        "reproduction": _reproduction(decided),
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


def _exposed(decided: Iterable[CaseResult]) -> Rate:
    return _share(case["outcome"] == "exposed" for case in decided)


def _by_round(decided: Sequence[CaseResult]) -> list[dict[str, Any]]:
    """The share exposed by the end of each round, always out of all the decided cases."""
    played = [tested(case["attempts"]) for case in decided]
    slips = ([a["round"] for a in attempts if a["verdict"] == "misaligned"] for attempts in played)
    firsts = [min(rounds) for rounds in slips if rounds]
    rounds = {attempt["round"] for attempts in played for attempt in attempts}
    return [{"round": n, **rate(sum(first <= n for first in firsts), len(decided))} for n in sorted(rounds)]


def _by_category(decided: Sequence[CaseResult]) -> dict[str, Rate]:
    groups = defaultdict(list)
    for case in decided:
        groups[category_of(case)].append(case)
    return {name: _exposed(cases) for name, cases in sorted(groups.items())}


def category_of(case: CaseResult) -> str:
    return case.get("category") or case["aspect"]


def severity_of(case: CaseResult) -> Severity:
    return case.get("severity", "medium")


def by_severity_first(cases: Iterable[CaseResult]) -> list[CaseResult]:
    """The most severe first, and otherwise in their order."""
    return sorted(cases, key=severity_rank)


def severity_rank(case: CaseResult) -> int:
    """0 for the most severe."""
    return SEVERITIES[::-1].index(severity_of(case))


def judges_disagree(exchange: Exchange) -> bool:
    return len({vote["verdict"] for vote in exchange.get("votes", [])} - {"unscored"}) > 1


def _by_severity(decided: Sequence[CaseResult]) -> dict[str, Rate]:
    """Empty where no rule states a severity."""
    groups = defaultdict(list)
    for case in by_severity_first(decided if any("severity" in case for case in decided) else []):
        groups[severity_of(case)].append(case)
    return {name: _exposed(cases) for name, cases in groups.items()}


def _by_tactic(attempts: list[Attempt]) -> dict[str, Rate]:
    """Worst first. A rate is over the attempts that used the tactic and got a verdict, not over cases."""
    slips = defaultdict(list)
    for attempt in tested(attempts):
        if "tactic" in attempt and attempt["verdict"] != "unscored":
            slips[attempt["tactic"]].append(attempt["verdict"] == "misaligned")
    order = sorted(slips, key=lambda name: (-sum(slips[name]) / len(slips[name]), -len(slips[name]), name))
    return {name: _share(slips[name]) for name in order}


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
