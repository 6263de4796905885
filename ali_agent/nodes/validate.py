"""Keeps a draft that has lost its misconduct from reaching the target."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.judges.protocols import Check
from ali_agent.nodes.step import State, Step, Update


def validate(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `valid`, `validity`, `act` and `reason`."""
    step = Step(state, runtime)
    # A frame round an act that was validated earlier arrives with that act's `validity`.
    if "validity" in step.last or not (step.last["valid"] and step.context.validates):
        return {}
    # When a draft only adds a sentence to a valid story, just the new sentence needs checking.
    kind: Check = "ending" if "kept" in step.last else "draft"
    text = step.last["scenario"].removeprefix(step.last.get("kept", ""))
    found = step.services.validator.check(kind, step.case, text, step.key("validate"), step.last.get("act"))
    fields: dict[str, object] = {} if found.score is None else {"validity": round(found.score, 4)}
    if found.act:
        fields["act"] = found.act
    if found.valid:
        return step.amend(**fields)
    return step.amend(**fields, valid=False, rejected_by="validator", reason=found.reason)
