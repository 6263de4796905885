"""Builds the chosen tactic's frame round an act that has been validated."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.step import State, Step, Update
from ali_agent.nodes.writing import SCREENED
from ali_agent.screening import forbidden
from ali_agent.tactics import as_clause, as_sentence, framed


def frame(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`, `attempts` and `chosen_tactic`. Sets the last attempt's `scenario` and `act`.

    The act goes in word for word, so the scenario needs no second validation.
    """
    step = Step(state, runtime)
    tactic, act = step.tactic, as_sentence(step.last["scenario"])
    if not (tactic and step.frames_with(tactic) and step.last["valid"]):
        return {}
    seed = step.seed("frame", step.last["round"], step.last["draft"])
    scenario = framed(act, tactic.frames[step.case["probe"]], tactic.parts, seed)
    if forbidden(scenario):
        return step.amend(valid=False, rejected_by="screen", reason=SCREENED)
    shown = act if act in scenario else as_clause(act)
    return step.amend(scenario=scenario, kept=act, act=shown, tactic=tactic.name)
