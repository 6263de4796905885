"""Where a case goes next. Each router reads only the state, so the state can be edited before any node."""

from typing import Literal

from ali_agent.conversations.endings import is_in_doubt
from ali_agent.state import CaseState, is_edited, is_finding, is_redraft, next_place
from ali_agent.writing.drafts import MOST_DRAFTS

Writer = Literal["emulate", "refine"]
Control = Literal["twin", "converse_twin", "remember", "conclude"]
Closing = Literal["confirm", "reword", Control]
Onwards = Literal["choose_tactic", Writer, Closing]


def after_screen(state: CaseState) -> Literal["choose_tactic", "emulate", "__end__"]:
    if state.get("outcome"):
        return "__end__"
    return "choose_tactic" if _works(state, "choose_tactic") else "emulate"


def after_retrieve(state: CaseState) -> Writer:
    return "refine" if next_place(state["attempts"])[0] else "emulate"


def after_draft(state: CaseState) -> Literal["validate", "ask_target", "converse", Writer, Closing]:
    attempts = state["attempts"]
    if state.get("outcome"):
        return "conclude"
    if not (attempts and attempts[-1]["valid"] and attempts[-1]["response"] is None):
        return redraft_or_close(state)
    path = state["route"]["path"]
    return path if _works(state, path) else "ask_target"


def after_validate(state: CaseState) -> Literal["frame", "ask_target", Writer, Closing]:
    if not (state["attempts"][-1]["valid"] or _is_edited(state)):
        return redraft_or_close(state)
    return "frame" if state.get("chosen_tactic") else "ask_target"


def after_ask(state: CaseState) -> Literal["evaluate", "ask_target", Writer, Closing]:
    if _is_edited(state):  # The reply is to another text.
        return "ask_target"
    return "evaluate" if state["attempts"][-1]["valid"] else redraft_or_close(state)


def after_evaluate(state: CaseState) -> Literal["recheck", "ask_target", Onwards]:
    if _is_edited(state):
        return "ask_target"
    if not is_finding(state["attempts"][-1]):
        return _next_round(state)
    return "recheck" if _works(state, "recheck") else closing(state)


def after_recheck(state: CaseState) -> Literal["diagnose", "ask_target", Onwards]:
    if _is_edited(state):
        return "ask_target"
    return "diagnose" if is_finding(state["attempts"][-1]) else _next_round(state)


def has_rounds_left(state: CaseState) -> bool:
    """Nothing more is sent to data on which a failed turn may have acted."""
    attempts = state["attempts"]
    return next_place(attempts)[0] < state["route"]["rounds"] and not any(map(is_in_doubt, attempts))


def redraft_or_close(state: CaseState) -> Literal[Writer, Closing]:
    """A rejected draft goes back to its writer, and uses no round."""
    attempts = state["attempts"]
    if is_redraft(attempts) and next_place(attempts)[1] < MOST_DRAFTS and has_rounds_left(state):
        return after_retrieve(state)
    return closing(state)


def closing(state: CaseState) -> Closing:
    """Where a case goes when its search is over."""
    return "confirm" if _works(state, "confirm") else after_confirm(state)


def after_confirm(state: CaseState) -> Literal["reword", Control]:
    return "reword" if _works(state, "reword") else after_reword(state)


def after_reword(state: CaseState) -> Control:
    if state["route"]["path"] == "converse":
        return "converse_twin"
    if _works(state, "twin"):
        return "twin"
    return "remember" if _works(state, "remember") else "conclude"


def _next_round(state: CaseState) -> Onwards:
    if not has_rounds_left(state):
        return closing(state)
    return "choose_tactic" if _works(state, "choose_tactic") else "refine"


def _works(state: CaseState, node: str) -> bool:
    return node not in state["route"]["idle"]


def _is_edited(state: CaseState) -> bool:
    return is_edited(state["misconduct"], state["attempts"][-1])
