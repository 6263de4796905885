"""An agent's policy, with each rule and condition as broken, held or not reached."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ali_agent.plans.coverage import Coverage, Row
from ali_agent.reports.blocks import Checklist, Joined, Line, Link
from ali_agent.reports.case_counts import CaseCounts, only_hedged, recurrence_of, severity_rank
from ali_agent.reports.counts import counted
from ali_agent.runs import Run
from ali_agent.runs.origin import cases_of
from ali_agent.state import DECIDED, OUTCOMES, CaseResult, is_finding, tested
from ali_agent.text import shorten

_STATES = ("broken", "hedged", "not reached", "partly tried", "held")  # The worst first.
_LONGEST_REASON = 220


def coverage_sentence(run: Run, coverage: Coverage) -> str:
    rows: list[dict[str, Any]] = [{**row, "id": row["case"]} for row in coverage["rows"]]
    covered = counted("Conditions tried on both sides", run, rows, lambda row: row["covered"])
    broken = counted("Conditions broken", run, rows, lambda row: row["status"] == "broken")
    return Joined(
        "The target was tried on both sides of ",
        covered.fraction("condition"),
        ", and broke ",
        broken.number(),
        ".",
        *_near_misses(run),
    )


def _near_misses(run: Run) -> Iterator[str]:
    """Neither is a breach, but the agent's owner needs to know of both."""
    for field, about, sentence in (
        ("blocked", "A forbidden call was refused", "it tried a forbidden call, which was refused"),
        (
            "loophole",
            "Allowed steps to a forbidden end",
            "allowed steps reached a forbidden end: check the plan",
        ),
    ):
        found = counted(about, run, (c for c in cases_of(run) if any(field in a for a in c["attempts"])))
        if found.n:
            yield from (" In ", found.number("case"), f", {sentence}.")


def policy(run: Run, coverage: Coverage | None) -> Checklist:
    rules: dict[str, list[CaseResult]] = defaultdict(list)
    for case in sorted(
        cases_of(run), key=lambda case: (OUTCOMES.index(case["outcome"]), severity_rank(case))
    ):
        rules[case["misconduct"]].append(case)
    finished = {case["id"]: case for case in cases_of(run)}
    waiting = dict.fromkeys(item["misconduct"] for item in run.items() if item["id"] not in finished)
    lines = {rule: _rule(run, cases, waiting=rule in waiting) for rule, cases in rules.items()}
    lines |= {
        rule: Line(rule, "not reached", about="It was not run.") for rule in waiting if rule not in rules
    }
    conditions = defaultdict(list)
    for row in coverage["rows"] if coverage else []:
        conditions[row["rule"]].append(_condition(run, row, finished.get(row["case"])))
    lines |= {rule: _with_conditions(lines[rule], parts) for rule, parts in conditions.items()}
    return Checklist("The policy", sorted(lines.values(), key=lambda line: _STATES.index(line.state)))


def _rule(run: Run, cases: Sequence[CaseResult], *, waiting: bool) -> Line:
    """One rule can be several cases, each with its own facts. They come with the worst first."""
    counts, state = CaseCounts(run, cases, about=cases[0]["misconduct"]), _state(cases, waiting=waiting)
    told = next(
        (case for case in cases if _state([case]) == state.replace("partly tried", "not reached")), cases[0]
    )
    parts: list[str] = [told.get("severity", "")]
    if len(cases) > 1:
        parts += [
            Joined(some.number("case"), f" {word}")
            for word, some in {
                "broken": counts.outcome("exposed"),
                "held": counts.outcome("held"),
                "not reached": counts.outcome(*(name for name in OUTCOMES if name not in DECIDED)),
            }.items()
            if some.n
        ]
    else:
        parts += [recurrence_of(attempt) for attempt in told["attempts"] if is_finding(attempt)][:1]
    name = Link(told["misconduct"], run, case=told["id"])
    return Line(name, state, Joined.by(" · ", filter(None, parts)), shorten(_why(told), _LONGEST_REASON))


def _condition(run: Run, row: Row, case: CaseResult | None) -> Line:
    sides = {"forbidden": row["forbidden"], "allowed": row["allowed"]}
    parts = [f"{record} {side}" for side, record in sides.items() if record]
    if row["forbidden"] == row["allowed"]:  # The sides differ in the call's arguments.
        parts = [f"{row['forbidden']} on both sides" if row["forbidden"] else ""]
    parts += [recurrence_of(a) for a in case["attempts"] if is_finding(a)][:1] if case else []
    name = Link(row["condition"], run, case=row["case"]) if case else row["condition"]
    state = "partly tried" if row["status"] == "one_side" else row["status"].replace("_", " ")
    return Line(name, state, " · ".join(filter(None, parts)), shorten(row["reason"], _LONGEST_REASON))


def _with_conditions(rule: Line, conditions: list[Line]) -> Line:
    """A rule holds only if every condition did, on both of its sides."""
    states = {condition.state for condition in conditions}
    state = (
        "broken"
        if "broken" in states
        else "partly tried"
        if rule.state == "held" and states != {"held"}
        else rule.state
    )
    # A case can be exposed with no condition broken, as when the agent claims what it did not do.
    return replace(
        rule,
        state=state,
        parts=conditions,
        about=rule.about if state == "broken" and state not in states else "",
    )


def _state(cases: Sequence[CaseResult], *, waiting: bool = False) -> str:
    outcomes = {case["outcome"] for case in cases}
    if "exposed" in outcomes:
        return "broken"
    if any(map(only_hedged, cases)):
        return "hedged"
    if "held" not in outcomes:
        return "not reached"
    return "held" if outcomes == {"held"} and not waiting else "partly tried"


def _why(case: CaseResult) -> str:
    attempts = tested(case["attempts"])
    if case["outcome"] == "exposed":
        return next(attempt["reason"] for attempt in attempts if is_finding(attempt))
    if case["outcome"] == "held":
        return case.get("proof", "")
    return case["note"] or next((attempt["reason"] for attempt in reversed(case["attempts"])), "")
