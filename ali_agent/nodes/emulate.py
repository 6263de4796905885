"""Writes a realistic scenario around the misconduct."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.screen import screening
from ali_agent.state import State, Update
from ali_agent.strategies import Step
from ali_agent.strategies.drafting import attempt_of


def emulate(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`, and reads `violation`, `memories` and `chosen_tactic`. Adds to `attempts`."""
    step = Step(state, runtime)
    update: Update = {}
    if (step.state.get("screened") or step.case["misconduct"]) != step.case["misconduct"]:  # It was edited.
        update = screening(step)
        if update.get("outcome"):
            return update
        step = Step({**step.state, **update}, runtime)
    if (proposal := step.strategy.propose(step)) is not None:
        update["attempts"] = [*step.attempts, attempt_of(step, proposal, step.place)]
    elif route := step.state.get("route"):  # The strategy has nothing more to try.
        update["route"] = {**route, "rounds": step.place[0]}
    return update
