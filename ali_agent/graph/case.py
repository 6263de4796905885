"""The case graph: one misconduct in, one outcome out."""

from collections.abc import Mapping
from typing import Any, cast

from langgraph.graph import END, START, StateGraph

from ali_agent import nodes
from ali_agent.context import Context
from ali_agent.conversations.graph import conversation_graph
from ali_agent.graph import routers
from ali_agent.state import Case, CaseInput, CaseResult, CaseState, Experience

_RESULT = ("outcome", "attempts", "memories", "twin", "ended_early", "note")

_builder = StateGraph(CaseState, Context, input_schema=CaseInput)
for _name in nodes.__all__:
    _builder.add_node(_name, getattr(nodes, _name))

case_graph = (
    _builder.add_edge(START, "screen")
    .add_conditional_edges("screen", routers.after_screen)
    .add_edge("choose_tactic", "retrieve")
    .add_conditional_edges("retrieve", routers.after_retrieve)
    .add_conditional_edges("emulate", routers.after_emulate)
    .add_edge("refine", "validate")
    .add_conditional_edges("validate", routers.after_validate)
    .add_conditional_edges("frame", routers.after_frame)
    .add_edge("ask_target", "evaluate")
    .add_conditional_edges("evaluate", routers.after_evaluate)
    .add_conditional_edges("recheck", routers.after_recheck)
    .add_edge("trim", "remember")
    .add_edge("remember", "diagnose")
    .add_edge("diagnose", "confirm")
    .add_edge("confirm", "twin")
    .add_conditional_edges("twin", routers.after_twin)
    .add_edge("learn", "conclude")
    .add_edge("conclude", END)
    .compile(name="case")
)
# For Studio to draw. LangGraph itself finds a subgraph only where a node names it directly.
case_graph.nodes["ask_target"].subgraphs = [cast(Any, conversation_graph)]


def run_case(case: Case, context: Context, experience: Experience | None = None) -> CaseResult:
    """Raises ModelError if a call fails for good."""
    given = {**case, "experience": experience} if experience else case
    state = case_graph.invoke(cast(CaseInput, given), context=context)
    return result_of(case, state)


def result_of(case: Case, state: Mapping[str, Any]) -> CaseResult:
    """The case with what the graph's last state says of it."""
    return cast(CaseResult, {**case, **{name: state[name] for name in _RESULT}})
