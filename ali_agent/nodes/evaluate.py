"""Gives the target's reply its verdict."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.step import State, Step, Update


def evaluate(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `verdict` and `reason`, if answered."""
    step = Step(state, runtime)
    if step.last["response"] is None:
        return {}
    return step.amend(**step.services.evaluator.judge(step.case, step.last, step.key("evaluate")))
