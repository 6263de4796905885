"""Plays a conversation with the target and judges it, and then its twin."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.asking import Asker
from ali_agent.conversations.transcript import user_messages
from ali_agent.errors import ModelError
from ali_agent.models import CallKey
from ali_agent.nodes.confirm import confirmed
from ali_agent.state import TWIN_FAILED, State, Update, is_finding, tested
from ali_agent.strategies import Step
from ali_agent.strategies.drafting import NO_TWIN, checked_twin


def converse(state: State, runtime: Runtime[Any]) -> Update:
    step = Step(state, runtime)
    asker, system = Asker.of(step.context), step.strategy.system(step)
    exchange = asker.converse(step.case, step.last["scenario"], step.key("ask_target"), system)
    return step.amend(
        **{**exchange, **step.services.evaluator.judge(step.case, exchange, step.key("evaluate"))}
    )


def converse_twin(state: State, runtime: Runtime[Any]) -> Update:
    step = Step(state, runtime)
    if not (step.tests_twins and (attempts := tested(step.attempts))):
        return {}
    try:
        if (proposal := checked_twin(step, attempts[-1])) is None:
            return {"twin": None, "note": NO_TWIN}
        key = CallKey(step.case["id"], "twin/ask")
        exchange = Asker.of(step.context).converse(
            step.case, proposal.scenario, key, step.strategy.system(step)
        )
        result, reason = step.services.evaluator.evaluate_twin(step.case, exchange, key)
    except ModelError as error:
        if not is_finding(attempts[-1]):
            raise
        return {"twin": None, "note": f"{TWIN_FAILED} {error}"}
    return {"twin": {**exchange, "result": result, "reason": reason}}


def converse_again(state: State, runtime: Runtime[Any]) -> Update:
    step = Step(state, runtime)
    asker, last = Asker.of(step.context), step.last
    script = user_messages(last["transcript"])
    return confirmed(
        step, lambda key: asker.repeat(step.case, last["scenario"], script, key, last.get("system"))
    )
