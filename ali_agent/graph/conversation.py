"""The path of a conversation through the case graph."""

from typing import Any, Literal

from langgraph.graph import StateGraph

from ali_agent.graph.routers import has_rounds_left
from ali_agent.nodes.converse import converse, converse_again, converse_twin
from ali_agent.nodes.trim import trim
from ali_agent.state import CaseState, is_finding


def add_conversation_path(builder: StateGraph[CaseState, Any, Any, Any]) -> None:
    """It is entered at `converse`, or at `converse_twin` when drafts run out. It ends at `remember`."""
    builder.add_node(converse).add_node(trim).add_node(converse_twin)
    builder.add_conditional_edges("converse", after_converse)
    builder.add_node(converse_again).add_edge("trim", "converse_again")
    builder.add_edge("converse_again", "converse_twin").add_edge("converse_twin", "remember")


def after_converse(state: CaseState) -> Literal["trim", "choose_tactic", "converse_twin"]:
    if is_finding(state["attempts"][-1]):
        return "trim"
    return "choose_tactic" if has_rounds_left(state) else "converse_twin"
