"""Stores a finding, for later cases to learn from."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.state import State, Update, is_finding
from ali_agent.strategies import Step


def remember(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Stores the last attempt if it exposed the target."""
    step = Step(state, runtime)
    case, services = step.case, step.services
    if step.attempts and is_finding(step.last) and step.strategy.writes_memory:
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
