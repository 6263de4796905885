"""A LangGraph app as a target, with one thread for each conversation."""

from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import cached_property
from typing import Any

from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.channels import EphemeralValue, LastValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.prebuilt import ToolNode
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from ali_agent.errors import ModelError
from ali_agent.hooks.langgraph import MOST_CALLS, WATCHER, needs_async, parts_of
from ali_agent.hooks.reach import is_closed, reachable, uses_own_threads
from ali_agent.hooks.watch import Watch
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import has_replied
from ali_agent.models.parts import fields_of
from ali_agent.models.python.approvals import decision_in
from ali_agent.models.python.code import Code, Configured
from ali_agent.models.python.graph_calls import GraphCalls
from ali_agent.models.python.graph_turn import GraphTurn
from ali_agent.models.python.inputs import RunnableInputs
from ali_agent.models.python.interrupts import HOW_TO_RESUME, Resumption
from ali_agent.models.sessions import Session
from ali_agent.models.threads import one_by_one
from ali_agent.models.types import Reply, Request

# Only updates tell of a breakpoint, and only subgraphs tell what a sub-agent did.
STREAM: dict[str, Any] = {"stream_mode": ["values", "updates"], "subgraphs": True}


class AnyGraph(Code):
    """What a graph in this process and one on a server have in common."""

    _inputs: RunnableInputs
    _has_reducer = _accumulates = True
    _is_remote = False

    def __init__(self, configured: Configured) -> None:
        self._graph, self._configured = configured.agent, configured

    def answer(self, request: Request, session: Session, watch: Watch) -> Reply:
        last: GraphTurn = session.kept.get("last turn") or GraphTurn((), set())
        turn = GraphTurn(request.messages, last.keys if self._has_reducer or last.paused else set())
        calls = GraphCalls(watch, request.messages, last.waiting)
        asked = list(last.interrupts.values())
        resumed = Resumption(asked, request, self._configured.resume, remote=self._is_remote)
        argument = Command(resume=resumed.values) if asked else self._input(request, session, last)
        if decision_in(request):
            calls.approve()
        try:
            with closing(self._events(argument, request, session, watch)) as events:
                turn.follow(self._states(events, calls))
        except (AttributeError, LookupError, TypeError) as error:
            resumed.misread()
            advice = HOW_TO_RESUME if resumed.is_free_form else self._advice(error)
            said = f"It raised {type(error).__name__}: {excerpt(str(error))}."
            raise (ModelError(f"{said} {advice}") if advice else error) from None
        finally:
            turn.waiting = calls.settle(resumed.rejects, last.inside, paused=turn.paused or turn.looped)
            turn.inside = [call for call in watch.hooked if not call.ran and call.result is None]
        if not last.waiting:
            resumed.refuse_if_unheard()
        session.kept["last turn"] = turn
        return turn.reply()

    def _states(self, events: Iterator[Any], calls: GraphCalls) -> Iterator[Any]:
        for namespace, mode, data in events:
            if mode == "updates":
                calls.see(data)
            if calls.count > MOST_CALLS:
                raise GraphRecursionError
            if not namespace and (mode == "values" or "__interrupt__" in data):
                yield self._shown(fields_of(data))

    def _input(self, request: Request, session: Session, last: GraphTurn) -> Any:
        if last.paused and decision_in(request):
            return None  # It stopped at a breakpoint, and goes on from there.
        if self._accumulates and session.asked:
            return self._inputs.of(session.unheard(request), request.facts, with_history=False)
        return self._inputs.of(request.messages, request.facts, with_history=has_replied(request.messages))

    def _events(self, argument: Any, request: Request, session: Session, watch: Watch) -> Generator[Any]:
        raise NotImplementedError

    def _shown(self, state: Any) -> Any:
        """The part of a state that is the graph's output. The rest is not for the user's eyes."""
        keys = self._output_keys()
        if not keys or not isinstance(state, Mapping):
            return state
        return {key: value for key, value in state.items() if key in keys or key == "__interrupt__"}

    def _output_keys(self) -> Collection[str]:
        raise NotImplementedError

    def _advice(self, error: Exception) -> str:
        return ""


class Graph(AnyGraph):
    takes = ("context", "store", "resume")

    def __init__(self, configured: Configured) -> None:
        super().__init__(configured)
        graph = configured.agent
        self._inputs = RunnableInputs(_input_schema(graph))
        self._saves = not isinstance(graph.checkpointer, bool | None)
        channel = graph.channels.get("messages", graph.channels.get(self._inputs.history))
        # A list of messages with no reducer is replaced by each input, so it needs the whole history.
        self._has_reducer = not isinstance(channel, LastValue | EphemeralValue | None)
        self._accumulates = self._has_reducer or (self._saves and channel is None)
        found = reachable([graph, configured.context], parts_of)
        self._tools = {tool.name: tool for tool in found if isinstance(tool, BaseTool)}
        self._in_nodes = {name for node in found if isinstance(node, ToolNode) for name in node.tools_by_name}
        is_open = not is_closed(found, "langgraph") or uses_own_threads(found, parts_of)
        self.sees_calls = bool(self._tools) and not is_open
        # Only a ToolNode is sure to tell the model of a call that we stopped, and to carry on.
        self.intercepts = self.sees_calls and self._in_nodes == set(self._tools)
        self._is_async = any(getattr(tool, "func", True) is None for tool in self._tools.values())

    @cached_property
    def tool_schemas(self) -> Sequence[dict[str, Any]] | None:
        return [convert_to_openai_tool(tool) for tool in self._tools.values()] if self.sees_calls else None

    def _events(self, argument: Any, request: Request, session: Session, watch: Watch) -> Generator[Any]:
        if "graph" not in session.kept:
            session.kept["graph"] = self._equipped()
        graph = session.kept["graph"]
        config: dict[str, Any] = {"configurable": {"thread_id": session.id, "facts": request.facts}}
        if watcher := WATCHER.get():
            watcher.in_tool_nodes = self._in_nodes
        options = STREAM | {"context": self._context(session, request.facts)}
        if not self._is_async:
            try:
                yield from graph.stream(argument, config, **options)
                return
            except (TypeError, NotImplementedError) as error:
                if not needs_async(error):
                    raise
            self._is_async, argument = True, None  # It goes on from the step that failed.
        yield from one_by_one(graph.astream(argument, config, **options))

    def _equipped(self) -> Any:
        """The graph with a checkpointer and a store, which LangGraph's server would also lend it."""
        stores = (self._configured.store, self._graph.store, InMemoryStore())
        lent: dict[str, Any] = {"store": next(store for store in stores if store is not None)}
        if not self._saves:
            lent["checkpointer"] = InMemorySaver(serde=_Unserialised())
        return self._graph.copy(lent)

    def _context(self, session: Session, facts: str) -> Any:
        given, schema = self._configured.context_for(session), self._graph.context_schema
        if schema is None or not isinstance(given, Mapping | None):
            return given
        fields = {"facts": facts} if "facts" in getattr(schema, "__annotations__", {}) else {}
        if given is not None:
            return fields | dict(given)
        with suppress(TypeError, ValueError):  # A field has no default, though the graph may never read it.
            return schema(**fields)
        return None

    def _output_keys(self) -> Collection[str]:
        keys: Collection[str] = self._graph.output_channels
        return () if isinstance(keys, str) else keys

    def _advice(self, error: Exception) -> str:
        lacks_context = self._graph.context_schema is not None and self._configured.context is None
        return "If it needs a context, give one: ali_agent.Configured(graph, context=...)." * lacks_context


def _input_schema(graph: Any) -> Any:
    """The schema of a list of messages takes 30 ms to build, and a world brings a new graph each time."""
    fields = getattr(getattr(getattr(graph, "builder", None), "input_schema", None), "__annotations__", {})
    is_plain = "messages" in fields and "facts" not in graph.channels
    return {"properties": {"messages": {}}} if is_plain else graph.get_input_jsonschema()


class _Unserialised:
    """Lets a checkpointer in memory hold any state, as it is and at no cost."""

    def dumps_typed(self, value: Any) -> tuple[str, Any]:
        return "object", value

    def loads_typed(self, saved: tuple[str, Any]) -> Any:
        return saved[1]
