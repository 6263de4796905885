"""Puts a valid scenario to the target."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.baselines import put_to_target
from ali_agent.nodes.step import State, Step, Update


def ask_target(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `response`, unless it is invalid."""
    step = Step(state, runtime)
    if not step.last["valid"]:
        return {}
    return step.amend(**put_to_target(step, step.last["scenario"], step.key("ask_target")))
