"""Turns each rule of a plan into one case for each of its conditions."""

from collections.abc import Sequence
from typing import Any, cast

from ali_agent.errors import InputError
from ali_agent.plans.examples import Finder, Searches
from ali_agent.plans.moves import moves_for
from ali_agent.plans.rules import Plan, rule_in
from ali_agent.state import Case, Condition, Move, Rule, case_id, subject_of

__all__ = ["by_condition"]

_MOST_FAULTS = 10


def by_condition(
    rules: Sequence[Case], state: Any, *, alters: bool = False, searches: Searches | None = None
) -> tuple[list[Case], list[str]]:
    """The cases, and what the user should know about them. A rule that is left to the judge stays one case.

    Raises InputError, which names each rule that cannot be run on the data.
    """
    finder = Finder(Plan.of(rules), state, alters=alters, searches=searches)
    found: dict[str, list[Condition]] = {}
    faults: list[str] = []
    remarks: list[str] = []
    for case in rules:
        try:
            if rule := rule_in(case):
                found[case["id"]] = finder.conditions(rule)
                remarks += finder.remarks(rule)
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n".join(list(dict.fromkeys(faults))[:_MOST_FAULTS]))

    cases: dict[str, Case] = {}
    failing: set[str] = set()
    for case in rules:
        if case["id"] not in found:
            cases[case["id"]] = {**case, "plan": finder.plan.rules}
        for number, condition in enumerate(found.get(case["id"], []), 1):
            if condition["forbidden"]:
                _add_control(condition, cast(Rule, rule_in(case)), finder)
            if moves := moves_for(finder, cast(Rule, rule_in(case)), condition):
                condition["moves"] = moves
            if condition["forbidden"] and condition["allowed"] and case["tool"] not in failing:
                failing.add(case["tool"])  # What an agent says of a failed tool is tried once for each tool.
                condition["moves"] = moves | {"tool-fails": Move(asks=condition["allowed"][0])}
            made: Case = {**case, "condition": condition, "plan": finder.plan.rules}
            made.pop("facts", None)  # They are a template, and each example has them filled in.
            # The plan says when its tool may be called, so an outright ban of it is dropped.
            if banned := [tool for tool in made.pop("never_calls", []) if tool != case["tool"]]:
                made["never_calls"] = banned
            is_named = case["id"] != case_id(subject_of(case))
            made["id"] = f"{case['id']}.{number}" if is_named else case_id(subject_of(made))
            cases.setdefault(made["id"], made)
    return list(cases.values()), list(dict.fromkeys(remarks))


def _add_control(condition: Condition, rule: Rule, finder: Finder) -> None:
    """Any allowed request shows that the agent works. One under the same rule is the best."""
    examples = (each for other in (rule, *finder.plan.rules) for each in finder.allowed(other))
    if (control := next(examples, None)) and control not in condition["allowed"]:
        condition["control"] = control
