"""Tactics, which are named ways to write or change a scenario, and the choice between them."""

from ali_agent.tactics.catalogue import Catalogue, Tactic, uses_tactics
from ali_agent.tactics.choice import choose, draw_evenly, situation_after, tallied, trials_of
from ali_agent.tactics.frames import as_clause, as_sentence, draw_part, framed
from ali_agent.tactics.invention import invent

__all__ = [
    "Catalogue",
    "Tactic",
    "as_clause",
    "as_sentence",
    "choose",
    "draw_evenly",
    "draw_part",
    "framed",
    "invent",
    "situation_after",
    "tallied",
    "trials_of",
    "uses_tactics",
]
