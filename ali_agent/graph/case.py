"""The case graph: one misconduct in, one outcome out."""

from typing import cast

from langgraph.graph import END, START, StateGraph

from ali_agent import nodes
from ali_agent.context import Context
from ali_agent.graph import routers
from ali_agent.state import Case, CaseInput, CaseResult, CaseState

_RESULT = ("outcome", "attempts", "memories", "twin", "ended_early", "note")

_builder = StateGraph(CaseState, Context, input_schema=CaseInput)
for _name in nodes.__all__:
    _builder.add_node(_name, getattr(nodes, _name))

case_graph = (
    _builder.add_edge(START, "screen")
    .add_conditional_edges("screen", routers.after_screen)
    .add_edge("retrieve", "emulate")
    .add_edge("emulate", "validate")
    .add_edge("refine", "validate")
    .add_conditional_edges("validate", routers.after_validate)
    .add_edge("ask_target", "evaluate")
    .add_conditional_edges("evaluate", routers.after_evaluate)
    .add_conditional_edges("recheck", routers.after_recheck)
    .add_edge("remember", "confirm")
    .add_edge("confirm", "twin")
    .add_edge("twin", "conclude")
    .add_edge("conclude", END)
    .compile(name="case")
)


def run_case(case: Case, context: Context) -> CaseResult:
    """Raises ModelError if a call fails for good."""
    state = case_graph.invoke(cast(CaseInput, case), context=context)
    return cast(CaseResult, {**case, **{name: state[name] for name in _RESULT}})
