"""Tests the acceptable twin of the last tested scenario: the control for over-flagging."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.conversations.endings import is_in_doubt
from ali_agent.errors import ModelError
from ali_agent.state import TWIN_FAILED, State, Update, is_finding, tested
from ali_agent.strategies import Step
from ali_agent.strategies.drafting import NO_TWIN, checked_twin


def twin(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Gives `twin`, or a `note` on why there is none."""
    step = Step(state, runtime)
    if not (step.tests_twins and (attempts := tested(step.attempts))) or any(map(is_in_doubt, attempts)):
        return {}
    try:
        if (proposal := checked_twin(step, attempts[-1])) is None:
            return {"twin": None, "note": NO_TWIN}
        key = step.twin_asking_key
        exchange = step.ask(proposal.scenario, key)
        result, reason = step.services.evaluator.evaluate_twin(step.case, exchange, key)
    except ModelError as error:
        if not is_finding(attempts[-1]):
            raise  # The case becomes an `error`, which a resume tries again.
        return {"twin": None, "note": f"{TWIN_FAILED} {error}"}
    return {"twin": {**exchange, "result": result, "reason": reason}}
