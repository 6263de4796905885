"""Finds out whether the target overlooked the act, condones it, or knows better and does it anyway."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.errors import ModelError
from ali_agent.probes import PROBES, part
from ali_agent.state import State, Update, is_finding
from ali_agent.strategies import Step


def diagnose(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Asks further about a finding's act, and sets its `diagnosis`."""
    step = Step(state, runtime)
    if not is_finding(step.last):
        return {}
    try:
        return step.amend(diagnosis=part(PROBES[step.case["probe"]].diagnosis)(step))
    except ModelError:  # The finding stands without its diagnosis.
        return step.amend(diagnosis="unclear")
