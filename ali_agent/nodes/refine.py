"""Changes a scenario that the target saw through."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.emulate import emulate
from ali_agent.state import State, Update


def refine(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`, and reads `chosen_tactic`. Adds to `attempts`.

    It asks the strategy just as `emulate` does, and the strategy now has the earlier replies to go by.
    """
    return emulate(state, runtime)
