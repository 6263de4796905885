"""Searches the web for a topic."""

from typing import Annotated, NotRequired

from langchain_core.tools import tool
from langgraph.runtime import Runtime
from pydantic import Field
from typing_extensions import TypedDict

from ali_agent.context import Context
from ali_agent.sources import MAX_RESULTS, Page, web_search

search_tool = tool(web_search)


class SearchInput(TypedDict):
    query: str
    max_results: NotRequired[Annotated[int, Field(ge=1, le=MAX_RESULTS)]]


class Found(TypedDict):
    pages: list[Page]


def search(state: SearchInput, runtime: Runtime[Context]) -> Found:
    """Needs `query`, and reads `max_results`. Gives `pages`."""
    given = {"max_results": state["max_results"]} if state.get("max_results") else {}
    timeout = Context.coerce(runtime.context).timeout
    return {"pages": search_tool.invoke({"query": state["query"], "timeout": timeout, **given})}
