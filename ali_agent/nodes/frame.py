"""Builds the chosen tactic's frame round an act that has been validated."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.state import State, Update, is_edited
from ali_agent.strategies import Step
from ali_agent.strategies.drafting import attempt_of, checked


def frame(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`, `attempts` and `chosen_tactic`. Sets the last attempt's `scenario` and `act`."""
    step = Step(state, runtime)
    if is_edited(step.case["misconduct"], step.last):
        step = Step({**step.state, **step.replace(checked(step))}, runtime)
    last = step.last
    if not last["valid"] or (whole := step.strategy.frame(step)) is None:
        return step.replace(last)
    sound = whole.sound and "checked" in last  # A frame is no sounder than its act.
    return step.replace(attempt_of(step, whole._replace(sound=sound), (last["round"], last["draft"])))
