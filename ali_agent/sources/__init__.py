"""Rules from policy documents and web searches, and the choice of a run's cases among all sources."""

from ali_agent.sources.documents import Page, read_policy
from ali_agent.sources.extraction import extract_rules, kind_of_rules
from ali_agent.sources.search import MAX_RESULTS, check_search, web_search
from ali_agent.sources.selection import Selection

__all__ = [
    "MAX_RESULTS",
    "Page",
    "Selection",
    "check_search",
    "extract_rules",
    "kind_of_rules",
    "read_policy",
    "web_search",
]
