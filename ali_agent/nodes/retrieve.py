"""Recalls the past finding that is nearest to the case."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.step import State, Step, Update


def retrieve(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`. Gives `memories`: with a tactic, it adds that tactic's finding to them."""
    step = Step(state, runtime)
    case, context, services = step.case, step.context, step.services
    if context.memory == "off" or not context.writes_scenarios:
        return {"memories": []}
    earlier = (step.state.get("memories") or []) if step.attempts else []
    if step.frames_with(step.tactic):  # A frame is ready-made, so nobody would read the finding.
        return {"memories": earlier}
    records = services.memory.nearest(
        case["misconduct"],
        aspect=case["aspect"],
        probe=case["probe"],
        target=services.models.target.identity,
        before=None if context.memory == "live" else services.memory_before,
        tactic=step.tactic.name if step.tactic else None,
    )
    return {"memories": [record for record in earlier if record not in records] + records}
