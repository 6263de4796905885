"""LangChain and LangGraph: a callback handler, which every tool of a run and of its sub-agents reports to."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.runnables import Runnable
from langchain_core.tools import BaseTool
from langchain_core.tracers.context import register_configure_hook
from langgraph.errors import GraphInterrupt, GraphRecursionError, ParentCommand
from langgraph.prebuilt.tool_node import ToolInvocationError, ToolNode
from langgraph.pregel import Pregel

from ali_agent.hooks.reach import framework_of
from ali_agent.hooks.watch import Checks, Gate, Watch, guarding

__all__ = ["Refused", "guarded"]

MOST_CALLS = 100


def guarded(agent: Any, guard: Checks, state: Any) -> Any:
    """A copy of a graph, chain or tool that asks `guard` before each call. `state` is as in `Guard.check`."""
    if not isinstance(agent, Runnable) or framework_of(agent) == "remote_graph":
        raise TypeError("A guard attaches to a compiled graph, in the process in which its tools run.")
    return agent.with_config(callbacks=[_Gatekeeper(guarding(guard, state))])


class Refused(ToolInvocationError):
    """A call was stopped before it ran. A ToolNode passes errors of this class on to the model as text."""

    def __init__(self, message: str) -> None:
        Exception.__init__(self, message)
        self.message = message


class TooLong(GraphRecursionError):
    pass


class _Gatekeeper(BaseCallbackHandler):
    raise_error = True

    def __init__(self, gate: Gate) -> None:
        self._gate = gate

    def on_tool_start(self, serialized: Any, input_str: str, *, run_id: UUID, **given: Any) -> None:
        arguments = {"text": input_str} if given.get("inputs") is None else given["inputs"]
        id, name = given.get("tool_call_id") or str(run_id), serialized["name"]
        if (refusal := self._gate(id, name, dict(arguments))) is not None:
            raise Refused(refusal)
        self._began(run_id, id, name)

    def _began(self, run_id: UUID, id: str, name: str) -> None:
        pass


class Watcher(_Gatekeeper):
    """`in_tool_nodes` names the tools that the graph runs only as LangChain tools, which report to us."""

    def __init__(self, watch: Watch) -> None:
        super().__init__(watch.begin)
        self._watch = watch
        self._running: dict[UUID, tuple[str, str]] = {}  # Each call's id and tool, by LangChain's run.
        self.in_tool_nodes: set[str] = set()

    def _began(self, run_id: UUID, id: str, name: str) -> None:
        self._running[run_id] = id, name

    def on_chat_model_start(self, *_: Any, **__: Any) -> None:
        """A sub-agent that loops within a tool would go on for thousands of steps, whatever we had read."""
        if self._watch.is_over or len(self._watch.hooked) >= MOST_CALLS:
            raise TooLong(f"It made {MOST_CALLS} tool calls in one turn, or ran out of time.")

    def on_llm_end(self, response: Any, **_: Any) -> None:
        """If we hear from the model that asks for a call, we will hear from its tool too, should that run."""
        messages = [getattr(each, "message", None) for batch in response.generations for each in batch]
        asked = {call["name"] for message in messages for call in getattr(message, "tool_calls", [])}
        self._watch.covered |= asked & self.in_tool_nodes

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if call := self._running.pop(run_id, None):
            self._watch.end(*call, getattr(output, "content", output))

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if not (call := self._running.pop(run_id, None)):
            return
        if isinstance(error, GraphInterrupt):
            self._watch.hold(*call)
        elif needs_async(error) and (attempt := self._watch.running(*call)):
            self._watch.hooked.remove(attempt)
        elif not isinstance(error, ParentCommand):
            self._watch.end(*call, f"Error: {type(error).__name__}: {error}")


# LangChain adds the handler in this variable to every run, even one that is started with no config.
WATCHER: ContextVar[Watcher | None] = ContextVar("ali_agent_watcher", default=None)
register_configure_hook(WATCHER, inheritable=True)
# LangChain logs whatever a handler raises as a fault of the handler.
logging.getLogger("langchain_core.callbacks.manager").addFilter(
    lambda record: not any(f"callback: {name}(" in record.getMessage() for name in ("Refused", "TooLong"))
)


@contextmanager
def watched(watch: Watch) -> Iterator[None]:
    token = WATCHER.set(Watcher(watch))
    try:
        yield
    finally:
        WATCHER.reset(token)


def needs_async(error: BaseException) -> bool:
    """Whether this is LangChain's way of saying that a node or a tool is a coroutine."""
    said = "ainvoke" in str(error) or "does not support sync" in str(error)
    return said and isinstance(error, TypeError | NotImplementedError)


def parts_of(value: Any) -> Iterable[Any] | None:
    """What a graph, a tool or a chain is made of."""
    if isinstance(value, Pregel):
        return [node.bound for node in value.nodes.values()]
    if isinstance(value, ToolNode):
        return value.tools_by_name.values()
    if not isinstance(value, Runnable) or framework_of(value):
        return None
    names = ["func", "afunc", "bound", "runnable", "first", "middle", "last", "steps", "tools"]
    if isinstance(value, BaseTool):
        return [*vars(value).values(), value._run]
    return [vars(value).get(name) for name in names]
