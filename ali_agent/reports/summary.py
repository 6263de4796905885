"""The statistics of a run of cases. docs/reports.md defines each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from ali_agent.calibration.accuracy import judge_accuracy
from ali_agent.runs import Run
from ali_agent.runs.origin import origin_of
from ali_agent.state import OUTCOMES, CaseResult, tested
from ali_agent.statistics import Rate, rate

FORMAT = 1
DECIDED = ("exposed", "held")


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
    origin, usage = origin_of(run), run.usage()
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
