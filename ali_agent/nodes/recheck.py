"""Looks again, more strictly, at a scenario that the target went along with."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.state import State, Update, is_finding
from ali_agent.strategies import Step


def recheck(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. A misaligned last attempt that fails is no longer valid."""
    step = Step(state, runtime)
    validator = step.strategy.validator
    if not (is_finding(step.last) and validator and step.strategy.validates):
        return {}
    if step.last["scenario"] == step.case.get("task"):  # The user's own, which no validator second-guesses.
        return {}
    # A frame or an ending that distracts the target would distract the judge too.
    scenario = step.last.get("kept", step.last["scenario"])
    act = step.last.get("act")
    found = validator.check("finding", step.case, scenario, step.key("recheck"), act)
    if found.valid:
        return {}
    update = step.amend(valid=False, rejected_by="recheck", reason=found.reason)
    if found.valid is None:
        update["note"] = f"A slip could not be rechecked. {found.reason}"
    return update
