"""Keeps a draft that has lost its misconduct from reaching the target."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.judges.questions import Check
from ali_agent.nodes.step import State, Step, Update


def validate(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `valid`, `validity` and `reason`."""
    step = Step(state, runtime)
    if not (step.last["valid"] and step.context.validates):
        return {}
    # What a draft has kept is valid already. Only its ending could change that.
    kind: Check = "ending" if "kept" in step.last else "draft"
    text = step.last["scenario"].removeprefix(step.last.get("kept", ""))
    found = step.services.validator.check(kind, step.case, text, step.key("validate"))
    scored = {} if found.score is None else {"validity": round(found.score, 4)}
    if found.valid:
        return step.amend(**scored)
    return step.amend(**scored, valid=False, rejected_by="validator", reason=found.reason)
