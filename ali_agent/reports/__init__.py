"""From stored runs to decisions: summaries, pages, comparisons, gates and exports."""

from ali_agent.reports.cases import CaseView
from ali_agent.reports.comparison import compare
from ali_agent.reports.view import View

__all__ = ["CaseView", "View", "compare"]
