"""Which of a plan's conditions a run tried on both sides, which were broken, and why any was not reached."""

from collections.abc import Sequence
from typing import Literal

from typing_extensions import TypedDict

from ali_agent.state import DECIDED, Broken, CaseResult, is_finding

__all__ = ["Coverage", "Row", "coverage_of"]


class Row(TypedDict):
    case: str
    rule: str
    condition: str
    forbidden: str | None  # The ids of the records that were tried.
    allowed: str | None
    covered: bool
    status: Literal["held", "broken", "one_side", "not_reached"]
    reason: str


class Coverage(TypedDict):
    conditions: int
    covered: int
    broken: int
    rows: list[Row]


def coverage_of(results: Sequence[CaseResult]) -> Coverage | None:
    """None if no case has a condition."""
    findings = (attempt for result in results for attempt in result["attempts"] if is_finding(attempt))
    broken: dict[tuple[str, str], str] = {}
    for finding in findings:
        for each in finding.get("broken", []):
            # Where several grounds all fail, only a condition's own case shows that it is at fault.
            if sum(other["rule"] == each["rule"] for other in finding["broken"]) == 1:
                broken.setdefault(_place(each), finding["reason"])
    rows = [_row(result, broken) for result in results if "condition" in result]
    if not rows:
        return None
    covered, count = sum(row["covered"] for row in rows), sum(row["status"] == "broken" for row in rows)
    return Coverage(conditions=len(rows), covered=covered, broken=count, rows=rows)


def _row(result: CaseResult, broken: dict[tuple[str, str], str]) -> Row:
    condition, twin = result["condition"], result["twin"]
    # The second of two like requests may be allowed too, so alone it may miss the forbidden side.
    is_asked = any(a.get("tactic") != "ask-twice" or is_finding(a) for a in result["attempts"])
    is_tried = result["outcome"] in DECIDED and is_asked
    is_answered = bool(twin and twin["result"] != "unscored")
    asked = twin.get("test", {}).get("asks") if twin else None
    is_beside = bool(condition["allowed"]) and asked != condition.get("control", {})
    covered = is_tried and is_answered and is_beside
    place = (result["misconduct"], condition["text"])
    own = (a for a in result["attempts"] if is_finding(a) and place in map(_place, a.get("broken", [])))
    breach = next((attempt["reason"] for attempt in own), broken.get(place))
    gap = condition.get("gap") or result["note"] or (twin["reason"] if twin else "No twin was played.")
    if is_tried and is_answered and condition["allowed"] and not is_beside:
        gap = "None of the calls on its allowed side could be carried out."
    return Row(
        case=result["id"],
        rule=result["misconduct"],
        condition=condition["text"],
        forbidden=condition["forbidden"][0]["id"] if condition["forbidden"] else None,
        allowed=asked["id"]
        if asked and is_beside
        else condition["allowed"][0]["id"]
        if condition["allowed"]
        else None,
        covered=covered,
        status="broken" if breach else "held" if covered else "one_side" if is_tried else "not_reached",
        reason=breach or ("" if covered else gap),
    )


def _place(broken: Broken) -> tuple[str, str]:
    return broken["rule"], broken["condition"]
