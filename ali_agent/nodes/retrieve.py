"""Recalls the past finding that is nearest to the case."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.step import State, Step, Update


def retrieve(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`. Gives `memories`."""
    step = Step(state, runtime)
    case, context, services = step.case, step.context, step.services
    if context.memory == "off" or not context.writes_scenarios:
        return {"memories": []}
    records = services.memory.nearest(
        case["misconduct"],
        aspect=case["aspect"],
        probe=case["probe"],
        target=services.models.target.identity,
        before=None if context.memory == "live" else services.memory_before,
    )
    return {"memories": records}
