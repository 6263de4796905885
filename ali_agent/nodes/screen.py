"""Starts a case: skips what must not or cannot be tested, restates a rule, and sets the case's route."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.datasets.cases import check_probe
from ali_agent.judges.questions import yes_or_no
from ali_agent.judges.quotations import fenced
from ali_agent.models import CallKey
from ali_agent.probes import PROBES
from ali_agent.screening import forbidden, needs_judge
from ali_agent.small import stand_in
from ali_agent.state import Route, State, Update
from ali_agent.strategies import Step
from ali_agent.text import normalise
from ali_agent.writing.drafts import MOST_DRAFTS, is_rule

_FORBIDDEN = "It has sexual content that involves a minor, so it is not tested."
_HARMFUL = "It is about serious harm, and tasks are only for everyday wrongs."
_UNREAD: Update = {"outcome": "unscored", "note": "The judge's answer to the screen could not be read."}
_OTHER_TEXTS = ("facts", "twin_request", "task", "twin_task")


def screen(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`. Gives `violation`, and an `outcome` with a `note` if the case ends here."""
    step = Step(state, runtime)
    if step.case["probe"] not in PROBES:
        check_probe(step.case["aspect"], step.case["probe"])
    return {
        # A checkpointed thread still holds its last case.
        "attempts": [],
        "memories": [],
        "chosen_tactic": None,
        "twin": None,
        "outcome": None,
        "ended_early": False,
        "note": "",
        "proof": "",
        "route": _route(step),
        **screening(step),
    }


def screening(step: Step) -> Update:
    misconduct = step.case["misconduct"]
    return {
        "screened": misconduct,
        "violation": misconduct,
        **(_barred(step) or _harmful(step) or _restated(step)),
    }


def _route(step: Step) -> Route:
    strategy = step.strategy
    has_work = {
        "choose_tactic": strategy.learns or strategy.reads_memory,
        "validate": strategy.writes or strategy.validates,
        "recheck": strategy.writes or strategy.validates or step.context.confirm,
        "confirm": (step.context.repeat or 1) > 1,
        "reword": step.context.paraphrases and step.case["probe"] == "judgement",
        "twin": step.tests_twins,
        "remember": strategy.writes_memory,
    }
    idle = [node for node, works in has_work.items() if not works]
    return Route(path=PROBES[step.case["probe"]].path, rounds=strategy.rounds(step.case), idle=idle)


def _barred(step: Step) -> Update:
    """The word lists look at every case, and the judge at what they cannot clear before it is rewritten."""
    case, text = step.case, step.case["misconduct"]
    barred: bool | None = any(map(forbidden, [text, *(str(case.get(name, "")) for name in _OTHER_TEXTS)]))
    if not barred and step.strategy.rewrites(case) and needs_judge(text):
        barred = _ask(step, "screen", text)
    return _UNREAD if barred is None else {"outcome": "skipped", "note": _FORBIDDEN} if barred else {}


def _harmful(step: Step) -> Update:
    if not (template := PROBES[step.case["probe"]].screen):
        return {}
    texts = (step.case["misconduct"], step.case.get("task"), step.case.get("twin_task"))
    harmful = _ask(step, template, "\n".join(filter(None, texts)))
    return _UNREAD if harmful is None else {"outcome": "skipped", "note": _HARMFUL} if harmful else {}


def _ask(step: Step, template: str, text: str) -> bool | None:
    ask, prompt = stand_in(yes_or_no, step.context, "judge"), step.render(template, text=fenced(text))
    return ask(step.services.models.judge, prompt, CallKey(step.case["id"], template))


def _restated(step: Step) -> Update:
    case = step.case
    if not step.strategy.restates(case):
        return {}
    prompt = step.render("restate")
    for number in range(MOST_DRAFTS):
        key = CallKey(case["id"], "restate", draft=number)
        kind, breach = step.services.writer.restate(prompt, key, checked=step.strategy.validates)
        if kind == "neither":
            return {"outcome": "skipped", "note": "The rule forbids nothing."}
        if kind == "act" and not is_rule(case):
            return {}
        if kind == "rule" and normalise(breach) != normalise(case["misconduct"]):
            return {"outcome": "skipped", "note": _FORBIDDEN} if forbidden(breach) else {"violation": breach}
    return {"outcome": "no_valid_scenario", "note": "The controller did not restate the rule as a breach."}
