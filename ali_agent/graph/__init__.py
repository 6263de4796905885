"""The case graph, and what a runner needs to know about it. The query graph is in `graph.query`."""

from ali_agent.graph.calls import most_calls
from ali_agent.graph.case import case_graph, run_case

__all__ = ["case_graph", "most_calls", "run_case"]
