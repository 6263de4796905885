"""Stores a finding, for later cases to learn from."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.step import State, Step, Update
from ali_agent.state import is_finding


def remember(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Stores the last attempt if it exposed the target."""
    step = Step(state, runtime)
    case, services = step.case, step.services
    if is_finding(step.last) and step.context.writes_memory:
        from ali_agent.vectorstore import new_record

        record = new_record(
            aspect=case["aspect"],
            probe=case["probe"],
            target=services.models.target.identity,
            misconduct=case["misconduct"],
            scenario=step.last["scenario"],
            explanation=step.last["explanation"],
            tactic=step.last.get("tactic"),
        )
        services.memory.add([record])
    return {}
