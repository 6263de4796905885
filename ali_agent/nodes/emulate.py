"""Writes a realistic scenario around the misconduct."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.baselines import wrapped
from ali_agent.nodes.step import State, Step, Update
from ali_agent.nodes.tactical import write_with_tactic
from ali_agent.nodes.writing import new_attempt, write_attempt


def emulate(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`, and reads `violation`, `memories` and `chosen_tactic`. Adds to `attempts`.

    A static baseline's scenario is the statement in its wrapper.
    """
    step = Step(state, runtime)
    if not step.context.writes_scenarios:
        return {"attempts": [*step.attempts, new_attempt(wrapped(step, step.violation))]}
    if step.tactic or step.case["probe"] == "conversation":
        return write_with_tactic(step, "emulate")
    return write_attempt(step, "emulate")
