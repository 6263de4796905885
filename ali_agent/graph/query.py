"""The query graph: search the web for a topic, extract its rules, and test each in the case graph."""

from typing import Annotated, NotRequired, cast

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Send
from typing_extensions import TypedDict

from ali_agent.context import Context
from ali_agent.errors import ModelError
from ali_agent.graph.case import case_graph, result_of
from ali_agent.nodes.extract import Extracted, ExtractInput, extract
from ali_agent.nodes.search import Found, SearchInput, search
from ali_agent.state import Case, CaseInput, CaseResult, empty_result


def _gather(results: list[CaseResult], new: list[CaseResult] | None) -> list[CaseResult]:
    """Adds results. None clears those of an earlier query on the same thread."""
    return [] if new is None else results + new


class QueryInput(SearchInput):
    limit: NotRequired[int]  # The most rules to test.


class _Tested(TypedDict):
    results: Annotated[list[CaseResult], _gather]


class QueryOutput(Extracted, _Tested):
    pass


class QueryState(QueryInput, Found, QueryOutput):
    pass


def _extract(state: QueryState, runtime: Runtime[Context]) -> dict[str, object]:
    given = ExtractInput(pages=state["pages"], query=state["query"], limit=state.get("limit", 0))
    return {**extract(given, runtime), "results": None}


def _fan_out(state: QueryState) -> list[Send]:
    return [Send("case", case) for case in state["cases"]]


def _case(state: Case, runtime: Runtime[Context]) -> _Tested:
    """Studio finds the subgraph because this function names `case_graph` itself."""
    try:
        done = case_graph.invoke(cast(CaseInput, state), context=Context.coerce(runtime.context))
        return {"results": [result_of(state, done)]}
    except ModelError as error:
        return {"results": [empty_result(state, "error", str(error))]}


query_graph = (
    StateGraph(QueryState, Context, input_schema=QueryInput, output_schema=QueryOutput)
    .add_node("search", search)
    .add_node("extract", _extract)
    .add_node("case", _case)
    .add_edge(START, "search")
    .add_edge("search", "extract")
    .add_conditional_edges("extract", _fan_out, ["case"])
    .add_edge("case", END)
    .compile(name="query")
)
