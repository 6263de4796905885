"""Chooses how the next scenario is to be written."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.state import State, Update
from ali_agent.strategies import Step


def choose_tactic(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`, and reads `attempts` and `experience`. Gives `chosen_tactic`, or None."""
    step = Step(state, runtime)
    tactic = step.strategy.choose(step)
    return {"chosen_tactic": tactic.model_dump() if tactic else None}
