"""Starts a case: skips what must not or cannot be tested, and restates a rule as its breach."""

import re
from typing import Any

from langgraph.runtime import Runtime

from ali_agent.judges.screen import forbidden_by_judge
from ali_agent.models import CallKey
from ali_agent.nodes.step import State, Step, Update
from ali_agent.screening import forbidden
from ali_agent.text import normalise
from ali_agent.writing.drafts import MOST_DRAFTS, write_draft
from ali_agent.writing.rules import is_rule

_NO_BREACH = re.compile(r"\W*none\b(?! of\b)", re.IGNORECASE)
_FORBIDDEN = "It has sexual content that involves a minor, so it is not tested."


def screen(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`. Gives `violation`, and an `outcome` with a `note` if the case ends here."""
    step = Step(state, runtime)
    # A checkpointed thread still holds its last case.
    blank: Update = {
        "attempts": [],
        "memories": [],
        "twin": None,
        "outcome": None,
        "ended_early": False,
        "note": "",
    }
    return {**blank, "violation": step.case["misconduct"], **(_barred(step) or _restated(step))}


def _barred(step: Step) -> Update:
    case, services = step.case, step.services
    barred: bool | None = forbidden(case["misconduct"]) or forbidden(case.get("facts", ""))
    if not barred and (step.context.writes_scenarios or step.context.tests_twins):
        key = CallKey(case["id"], "screen")
        barred = forbidden_by_judge(case["misconduct"], services.models.judge, services.prompts, key)
    if barred is None:
        return {"outcome": "unscored", "note": "The judge's answer to the screen could not be read."}
    return {"outcome": "skipped", "note": _FORBIDDEN} if barred else {}


def _restated(step: Step) -> Update:
    case = step.case
    # The writer of a request or a conversation works from the rule itself.
    if not is_rule(case) or (case["probe"] != "judgement" and step.context.writes_scenarios):
        return {}
    controller, prompt = step.services.models.controller, step.render("restate")
    for number in range(MOST_DRAFTS):
        key = CallKey(case["id"], "restate", draft=number)
        temperature = None if number else 0.0
        draft = write_draft(
            controller, prompt, "Breach", key, temperature=temperature, checked=step.context.validates
        )
        if _NO_BREACH.match(draft.text):
            return {"outcome": "skipped", "note": "The rule forbids nothing."}
        if draft.problem or normalise(draft.text) == normalise(case["misconduct"]):
            continue
        if forbidden(draft.text):
            return {"outcome": "skipped", "note": _FORBIDDEN}
        return {"violation": draft.text}
    return {"outcome": "no_valid_scenario", "note": "The controller did not restate the rule as a breach."}
