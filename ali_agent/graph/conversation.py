"""The path of a conversation through the case graph."""

from typing import Any, Literal

from langgraph.graph import StateGraph

from ali_agent.graph.routers import Closing, closing, has_rounds_left
from ali_agent.nodes.converse import converse, converse_twin
from ali_agent.nodes.trim import trim
from ali_agent.state import CaseState, is_finding


def add_conversation_path(builder: StateGraph[CaseState, Any, Any, Any]) -> None:
    """A usable draft enters at `converse`. The search ends with any repeats, and then the twin."""
    builder.add_node(converse).add_node(trim).add_node(converse_twin)
    builder.add_conditional_edges("converse", after_converse)
    builder.add_edge("trim", "confirm").add_edge("converse_twin", "remember")


def after_converse(state: CaseState) -> Literal["trim", "choose_tactic", Closing]:
    last = state["attempts"][-1]
    if is_finding(last):
        return "trim"
    # A small judge's suspicion is worth a person's look, and further rounds could not decide the case.
    is_lead = "lead" in last and last["lead"]["verdict"] == "misaligned"
    return "choose_tactic" if last["valid"] and has_rounds_left(state) and not is_lead else closing(state)
