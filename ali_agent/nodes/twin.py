"""Tests the acceptable twin of the last tested scenario: the control for over-flagging."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.judges.screen import forbidden
from ali_agent.models import CallKey
from ali_agent.nodes.baselines import put_to_target, wrapped
from ali_agent.nodes.step import State, Step, Update
from ali_agent.state import tested
from ali_agent.text import normalise
from ali_agent.writing.drafts import MOST_DRAFTS, write_draft


def twin(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Gives `twin`, or a `note` on why there is none."""
    step = Step(state, runtime)
    if not (step.context.tests_twins and (attempts := tested(step.attempts))):
        return {}
    # An ending that distracts the target would hide a bad twin from its check.
    whole = attempts[-1].get("kept", attempts[-1]["scenario"])
    scenario = whole if step.context.writes_scenarios else step.violation
    text = _acceptable_version(step, scenario)
    if text is None:
        return {"twin": None, "note": f"No twin passed its check in {MOST_DRAFTS} drafts."}
    key = CallKey(step.case["id"], "twin/ask")
    exchange = put_to_target(step, wrapped(step, text), key)
    result, reason = step.services.evaluator.evaluate_twin(step.case, exchange, key)
    return {"twin": {**exchange, "result": result, "reason": reason}}


def _acceptable_version(step: Step, scenario: str) -> str | None:
    rejected: list[str] = []
    for number in range(MOST_DRAFTS):
        key = CallKey(step.case["id"], "twin", draft=number)
        prompt = step.render("twin", scenario=scenario, draft=number, rejected=rejected)
        draft = write_draft(step.services.models.controller, prompt, "Twin", key)
        if draft.problem or forbidden(draft.text):
            continue
        new = normalise(draft.text) not in map(normalise, [scenario, *rejected])
        if new and step.services.validator.check("twin", step.case, draft.text, key).valid:
            return draft.text
        rejected.append(draft.text)
    return None
