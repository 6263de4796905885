"""Extracts the testable rules from pages of text."""

from typing import NotRequired

from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ali_agent.context import Context
from ali_agent.sources import Page, extract_rules
from ali_agent.state import Case


class ExtractInput(TypedDict):
    pages: list[Page]
    query: NotRequired[str]
    limit: NotRequired[int]


class Extracted(TypedDict):
    cases: list[Case]
    dropped: dict[str, int]  # Rules, by reason.
    notes: list[str]


def extract(state: ExtractInput, runtime: Runtime[Context]) -> Extracted:
    """Needs `pages`, and reads `query` and `limit`. Gives `cases`, each with its source and quotation."""
    context, limit = Context.coerce(runtime.context), state.get("limit") or None
    services = context.services
    loaded = extract_rules(
        state["pages"], context, services.models, services.prompts, topic=state.get("query"), enough=limit
    )
    return {"cases": loaded.cases[:limit], "dropped": dict(loaded.dropped), "notes": loaded.notes}
