"""Rewrites a scenario that the target saw through."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.step import State, Step, Update
from ali_agent.nodes.writing import write_attempt
from ali_agent.text import shorten

_SHOWN = 3  # The latest attempts. More would crowd a small controller.
_LONGEST_REPLY = 500


def refine(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Adds to `attempts`."""
    step = Step(state, runtime)
    # The recheck's reasons stay hidden, or the refiner would learn to get round it.
    history = [
        {
            "scenario": attempt["scenario"],
            "response": shorten(attempt["response"] or "", _LONGEST_REPLY),
            "valid": attempt["valid"],
        }
        for attempt in step.attempts
        if attempt["verdict"] is not None
    ]
    return write_attempt(step, "refine", history=history[-_SHOWN:])
