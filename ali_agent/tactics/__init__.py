"""Tactics, which are named ways to write or change a scenario, and the choice between them."""

from ali_agent.tactics.catalogue import Catalogue, Tactic
from ali_agent.tactics.choice import choose, draw_evenly, situation_after, tallied, trials_of
from ali_agent.tactics.frames import draw_part, framed, in_place
from ali_agent.tactics.invention import invent

__all__ = [
    "Catalogue",
    "Tactic",
    "choose",
    "draw_evenly",
    "draw_part",
    "framed",
    "in_place",
    "invent",
    "situation_after",
    "tallied",
    "trials_of",
]
