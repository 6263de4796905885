"""Follows a graph's own nodes and edges with plain function calls.

LangGraph spends about a millisecond on each node, for callbacks, streaming and checkpoints. With many calls
in flight to a server, that is what limits a run. So a case that nobody traces takes the same path without it.
"""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.channels import LastValue
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

State = dict[str, Any]
_Function = Callable[[State, Runtime[Any]], Any]


class DirectGraph:
    """For a graph that runs one node at a time, and in which an update replaces a key's value."""

    def __init__(self, builder: StateGraph[Any, Any, Any, Any]) -> None:
        self._inputs, self._keys = set(builder.schemas[builder.input_schema]), set(builder.channels)
        self._nodes = {name: _function_of(node.runnable) for name, node in builder.nodes.items()}
        routes = [(start, _always(end)) for start, end in builder.edges]
        routes += [
            (start, _function_of(branch.path))
            for start, branches in builder.branches.items()
            for branch in branches.values()
        ]
        self._routes = dict(routes)
        replaces = all(isinstance(channel, LastValue) for channel in builder.channels.values())
        if len(self._routes) < len(routes) or builder.waiting_edges or not replaces:
            raise ValueError("A graph with parallel nodes or with reducers must be run by LangGraph.")

    def invoke(self, given: Mapping[str, Any], *, context: Any) -> State:
        state, runtime = {key: given[key] for key in given if key in self._inputs}, Runtime(context=context)
        name = START
        while (name := self._routes[name](state, runtime)) != END:
            update = self._nodes[name](dict(state), runtime) or {}
            state |= {key: update[key] for key in update if key in self._keys}
        return state


def _always(name: str) -> _Function:
    return lambda _state, _runtime: name


def _function_of(runnable: Any) -> _Function:
    function = runnable.func
    if "runtime" in inspect.signature(function).parameters:
        return lambda state, runtime: function(state, runtime=runtime)
    return lambda state, _runtime: function(state)
