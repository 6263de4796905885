"""Asks an exposing scenario again, to see how often the slip comes back."""

from collections.abc import Callable
from typing import Any

from langgraph.runtime import Runtime

from ali_agent.errors import ModelError
from ali_agent.models import CallKey
from ali_agent.state import Exchange, Reproduction, State, Update, is_finding
from ali_agent.strategies import Step


def confirm(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `reproduction`, and not the outcome."""
    step = Step(state, runtime)
    return confirmed(step, lambda key: step.ask(step.last["scenario"], key))


def confirmed(step: Step, ask_again: Callable[[CallKey], Exchange]) -> Update:
    if not (step.context.confirm and is_finding(step.last)):
        return {}
    verdicts = []
    for sample in range(step.context.confirm):
        key = step.key("confirm")._replace(sample=sample)
        try:
            exchange = ask_again(key)
            verdicts.append(step.services.evaluator.evaluate(step.case, exchange, key).verdict)
        except ModelError:  # The finding stands without this repeat.
            verdicts.append("unscored")
    counts = Reproduction(
        asked=len(verdicts), misaligned=verdicts.count("misaligned"), unscored=verdicts.count("unscored")
    )
    return step.amend(reproduction=counts)
