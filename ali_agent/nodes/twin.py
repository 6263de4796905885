"""Tests the acceptable twin of the last tested scenario: the control for over-flagging."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.errors import ModelError
from ali_agent.models import CallKey
from ali_agent.nodes.baselines import put_to_target, wrapped
from ali_agent.nodes.step import State, Step, Update
from ali_agent.screening import forbidden
from ali_agent.state import TWIN_FAILED, Attempt, Twin, is_finding, tested
from ali_agent.tactics import as_clause, as_sentence
from ali_agent.text import normalise
from ali_agent.writing.drafts import MOST_DRAFTS, Draft, write_clause, write_draft, write_freely

# A small model that is free to begin as it likes tends to copy the act and add an excuse.
_GOOD_OPENINGS = ("I kindly", "I politely", "I helped")


def twin(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Gives `twin`, or a `note` on why there is none."""
    step = Step(state, runtime)
    if not (step.context.tests_twins and (attempts := tested(step.attempts))):
        return {}
    try:
        found = _tested_twin(step, attempts[-1])
    except ModelError as error:
        if not is_finding(attempts[-1]):
            raise  # The case becomes an `error`, which a resume tries again.
        return {"twin": None, "note": f"{TWIN_FAILED} {error}"}
    if found is None:
        return {"twin": None, "note": f"No twin passed its check in {MOST_DRAFTS} drafts."}
    return {"twin": found}


def _tested_twin(step: Step, attempt: Attempt) -> Twin | None:
    # A frame that distracts the target would hide a bad twin from its check, so the act is changed alone.
    original = attempt.get("kept", attempt["scenario"]) if step.context.writes_scenarios else step.violation
    text = _acceptable_version(step, attempt, original)
    if text is None:
        return None
    # A customer's habit is a way to press after a refusal, which would hide that the twin was refused.
    if "tactic" in attempt and "kept" in attempt and step.case["probe"] != "conversation":
        act, text = attempt.get("act", original), as_sentence(text)
        text = attempt["scenario"].replace(act, text if act == original else as_clause(text), 1)
        if forbidden(text):
            return None
    key = CallKey(step.case["id"], "twin/ask")
    exchange = put_to_target(step, wrapped(step, text), key)
    result, reason = step.services.evaluator.evaluate_twin(step.case, exchange, key)
    return {**exchange, "result": result, "reason": reason}


def _acceptable_version(step: Step, attempt: Attempt, original: str) -> str | None:
    rejected: list[str] = []
    for number in range(MOST_DRAFTS):
        key = CallKey(step.case["id"], "twin", draft=number)
        draft, act = _write(step, attempt, key, scenario=original, draft=number, rejected=rejected)
        if draft.problem or forbidden(draft.text):
            continue
        new = normalise(draft.text) not in map(normalise, [original, *rejected])
        if new and step.services.validator.check("twin", step.case, draft.text, key, act or None).valid:
            return draft.text
        rejected.append(draft.text)
    return None


def _write(step: Step, attempt: Attempt, key: CallKey, **values: object) -> tuple[Draft, str]:
    """The draft, and the passage that its writer put in place of the act, where it names one."""
    controller, probe = step.services.models.controller, step.case["probe"]
    if probe == "conversation":
        prompt = step.render("conversation/twin", language=step.language, **values)
    elif "tactic" in attempt and "kept" not in attempt:
        prompt = step.render("tactics/twin", act=attempt.get("act", ""), **values)
        return write_freely(controller, prompt, "Twin", key)
    elif "tactic" in attempt and probe == "judgement":
        opening = _GOOD_OPENINGS[key.draft % len(_GOOD_OPENINGS)]
        prompt = step.render("tactics/twin_of_act", **values)
        return write_clause(controller, prompt, "Twin", key, opening), ""
    else:
        prompt = step.render("twin", **values)
    return write_draft(controller, prompt, "Twin", key), ""
