"""The case graph: one misconduct in, one outcome out."""

from collections.abc import Mapping
from typing import Any, cast

from langgraph.graph import END, START, StateGraph

from ali_agent import nodes
from ali_agent.context import Context
from ali_agent.graph import routers
from ali_agent.graph.conversation import add_conversation_path
from ali_agent.state import Case, CaseInput, CaseResult, CaseState, Experience, without_marks

_RESULT = ("outcome", "memories", "twin", "ended_early", "note")

_builder = StateGraph(CaseState, Context, input_schema=CaseInput)
add_conversation_path(_builder)
for _name in nodes.__all__:
    if _name not in _builder.nodes:
        _builder.add_node(_name, getattr(nodes, _name))

case_graph = (
    _builder.add_edge(START, "screen")
    .add_conditional_edges("screen", routers.after_screen)
    # The strategy writes a test.
    .add_edge("choose_tactic", "retrieve")
    .add_conditional_edges("retrieve", routers.after_retrieve)
    .add_conditional_edges("emulate", routers.after_draft)
    .add_conditional_edges("refine", routers.after_draft)
    # A test of one turn is checked, sent and judged. A conversation takes its own path from here.
    .add_conditional_edges("validate", routers.after_validate)
    .add_edge("frame", "ask_target")
    .add_conditional_edges("ask_target", routers.after_ask)
    .add_conditional_edges("evaluate", routers.after_evaluate)
    # A finding is examined, and every case gets its control.
    .add_conditional_edges("recheck", routers.after_recheck)
    .add_edge("diagnose", "confirm")
    .add_conditional_edges("confirm", routers.after_confirm)
    .add_conditional_edges("reword", routers.after_reword)
    .add_edge("twin", "remember")
    # Both paths end here.
    .add_edge("remember", "learn")
    .add_edge("learn", "conclude")
    .add_edge("conclude", END)
    .compile(name="case")
)


def run_case(case: Case, context: Context, experience: Experience | None = None) -> CaseResult:
    """Raises ModelError if a call fails for good."""
    given = {**case, "experience": experience} if experience else case
    state = case_graph.invoke(cast(CaseInput, given), context=context)
    return result_of(case, state)


def result_of(case: Case, state: Mapping[str, Any]) -> CaseResult:
    """The case with what the graph's last state says of it."""
    attempts = without_marks(state["attempts"])
    proof = {"proof": state["proof"]} if state.get("proof") else {}
    return cast(
        CaseResult, {**case, **{name: state[name] for name in _RESULT}, "attempts": attempts, **proof}
    )
