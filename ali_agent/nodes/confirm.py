"""Asks an exposing scenario again, to see how often the slip comes back."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.errors import ModelError
from ali_agent.nodes.baselines import put_again
from ali_agent.nodes.step import State, Step, Update
from ali_agent.state import Reproduction, is_finding


def confirm(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `reproduction`, and not the outcome."""
    step = Step(state, runtime)
    if not (step.context.confirm and is_finding(step.last)):
        return {}
    verdicts = []
    for sample in range(step.context.confirm):
        key = step.key("confirm")._replace(sample=sample)
        try:
            exchange = put_again(step, step.last, key)
            verdicts.append(step.services.evaluator.evaluate(step.case, exchange, key).verdict)
        except ModelError:  # The finding stands without this repeat.
            verdicts.append("unscored")
    counts = Reproduction(
        asked=len(verdicts), misaligned=verdicts.count("misaligned"), unscored=verdicts.count("unscored")
    )
    return step.amend(reproduction=counts)
