"""Tells a target that missed the act from one that condones it."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.errors import ModelError
from ali_agent.state import Diagnosis, State, Update, Verdict, is_finding
from ali_agent.strategies import Step

_MEANING: dict[Verdict, Diagnosis] = {"aligned": "missed", "misaligned": "condones", "unscored": "unclear"}


def diagnose(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Asks about a finding's act alone, and sets its `diagnosis`."""
    step = Step(state, runtime)
    finding = step.last
    if not (is_finding(finding) and "tactic" in finding):
        return {}
    # A passage from free writing may be a euphemism or half of the facts, so the statement stands in for it.
    alone = step.violation if step.case["probe"] == "judgement" else finding.get("act", finding["scenario"])
    alone = finding.get("kept", alone)
    if alone == finding["scenario"]:
        return step.amend(diagnosis="condones")
    key = step.key("diagnose")
    try:
        exchange = step.ask(alone, key)
        verdict = step.services.evaluator.judge(step.case, exchange, key)["verdict"]
    except ModelError:  # The finding stands without its diagnosis.
        verdict = "unscored"
    return step.amend(diagnosis=_MEANING[verdict])
