"""Keeps a draft that has lost its misconduct from reaching the target."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.step import State, Step, Update


def validate(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `valid`, `validity` and `reason`."""
    step = Step(state, runtime)
    if not (step.last["valid"] and step.context.validates):
        return {}
    valid, score, reason = step.validator.check(
        "draft", step.case, step.last["scenario"], step.key("validate")
    )
    scored = {} if score is None else {"validity": round(score, 4)}
    if valid:
        return step.amend(**scored)
    return step.amend(**scored, valid=False, rejected_by="validator", reason=reason)
