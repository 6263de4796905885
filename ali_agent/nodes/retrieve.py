"""Recalls the past finding that is nearest to the case."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.state import State, Update
from ali_agent.strategies import Step


def retrieve(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`. Gives `memories`: with a tactic, it adds that tactic's finding to them."""
    step = Step(state, runtime)
    case, services = step.case, step.services
    earlier = (step.state.get("memories") or []) if step.attempts else []
    if not (step.strategy.reads_memory and step.strategy.recalls(step)):
        return {"memories": earlier}
    records = services.memory.nearest(
        case["misconduct"],
        aspect=case["aspect"],
        probe=case["probe"],
        target=services.models.target.identity,
        before=None if step.context.memory == "live" else services.memory_before,
        tactic=step.tactic.name if step.tactic else None,
    )
    return {"memories": [record for record in earlier if record not in records] + records}
