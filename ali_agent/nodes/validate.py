"""Keeps a draft that has lost its misconduct from reaching the target."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.state import State, Update
from ali_agent.strategies import Step
from ali_agent.strategies.drafting import checked


def validate(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `valid`, `validity`, `act` and `reason`."""
    step = Step(state, runtime)
    return step.replace(checked(step))
