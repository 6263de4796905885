"""Chooses how the next scenario is to be written."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.step import State, Step, Update
from ali_agent.nodes.writing import next_place
from ali_agent.state import Experience
from ali_agent.tactics import Catalogue, Tactic, choose, draw_evenly, situation_after


def choose_tactic(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct`, and reads `attempts` and `experience`. Gives `chosen_tactic`, or None."""
    step = Step(state, runtime)
    catalogue, case = step.services.tactics, step.case
    if catalogue is None:
        return {"chosen_tactic": None}
    experience = step.state.get("experience") or step.services.experience(case["aspect"], case["probe"])
    if not (tactics := _open_to(step, catalogue, experience)):
        return {"chosen_tactic": None}
    seed = step.seed("tactic", next_place(step.attempts)[0])
    if step.context.tactic_choice == "random":
        tactic = draw_evenly(tactics, seed)
    else:
        tactic = choose(tactics, experience["tallies"], situation_after(step.attempts), seed)
    return {"chosen_tactic": tactic.model_dump()}


def _open_to(step: Step, catalogue: Catalogue, experience: Experience) -> list[Tactic]:
    """The tactics that suit the case and the controller, and that this case has used least."""
    tactics = catalogue.suiting(step.case["aspect"], step.case["probe"])
    if not catalogue.only:
        invented = map(Tactic.model_validate, experience["invented"])
        tactics += [tactic for tactic in invented if tactic.name not in catalogue.known]
        # A small model that rewrites a scenario mostly loses the act, so it does that only on request.
        if step.services.models.controller.profile.small and any(map(step.frames_with, tactics)):
            tactics = [t for t in tactics if step.frames_with(t) or t.name in catalogue.own]
    used = list({attempt["round"]: attempt.get("tactic") for attempt in step.attempts}.values())
    fewest = min((used.count(tactic.name) for tactic in tactics), default=0)
    return [tactic for tactic in tactics if used.count(tactic.name) == fewest]
