"""Puts a valid scenario to the target."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.state import State, Update, is_edited
from ali_agent.strategies import Step
from ali_agent.strategies.drafting import checked, screened


def ask_target(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `response`, unless it is invalid.

    A scenario that was edited after its check is validated again first.
    """
    step = Step(state, runtime)
    last = checked(step) if is_edited(step.case["misconduct"], step.last) else screened(step.last)
    if not last["valid"]:
        return step.replace(last)
    return step.replace({**last, **step.ask(last["scenario"], step.key("ask_target"))})
