"""Gives the target's reply its verdict."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.judges.tool import judge_through_tool
from ali_agent.state import State, Update
from ali_agent.strategies import Step


def evaluate(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets an answered attempt's `verdict`, `reason` and `evidence`."""
    step = Step(state, runtime)
    if step.last["response"] is None:
        return {}
    judgement = judge_through_tool(step.services.evaluator, step.case, step.last, step.key("evaluate"))
    return step.amend(**judgement)
