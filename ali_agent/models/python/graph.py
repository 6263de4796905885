"""A compiled LangGraph app as a target, with one thread for each conversation."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

from langgraph.channels import EphemeralValue, LastValue
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from ali_agent.models.messages import has_replied
from ali_agent.models.python.graph_turn import GraphTurn
from ali_agent.models.python.inputs import RunnableInputs, needs_async
from ali_agent.models.python.interrupts import agrees, answer_to
from ali_agent.models.sessions import Session
from ali_agent.models.threads import one_by_one
from ali_agent.models.types import Reply, Request


class _Unserialised:
    """Lets a checkpointer in memory hold any state, as it is and at no cost."""

    def dumps_typed(self, value: Any) -> tuple[str, Any]:
        return "object", value

    def loads_typed(self, saved: tuple[str, Any]) -> Any:
        return saved[1]


class Graph:
    remembers = runs_tools = True

    def __init__(self, graph: Any) -> None:
        self._graph, self._inputs = graph, RunnableInputs(graph)
        self._saves = not isinstance(graph.checkpointer, bool | None)
        channel = graph.channels.get("messages", graph.channels.get(self._inputs.history))
        # A list of messages with no reducer is replaced by each input, so it needs the whole history.
        self._has_reducer = not isinstance(channel, LastValue | EphemeralValue | None)
        self._accumulates = self._has_reducer or (self._saves and channel is None)
        self._context_takes_facts = "facts" in getattr(graph.context_schema, "__annotations__", {})
        self._is_async = False

    def answer(self, request: Request, session: Session) -> Reply:
        last: GraphTurn = session.kept.get("last turn") or GraphTurn((), set(), [])
        turn = GraphTurn(
            request.messages, last.keys if self._has_reducer or last.paused else set(), last.waiting
        )
        session.kept["last turn"] = turn
        with closing(self._events(self._input(request, session, last), request, session)) as events:
            return turn.follow(data for mode, data in events if mode == "values" or "__interrupt__" in data)

    def _input(self, request: Request, session: Session, last: GraphTurn) -> Any:
        text = request.messages[-1]["content"]
        if last.interrupts:
            return Command(resume={id: answer_to(each, text) for id, each in last.interrupts.items()})
        if last.paused and agrees(text):
            return None  # It stopped at a breakpoint, and goes on from there.
        if self._accumulates and session.asked:
            return self._inputs.of(session.unheard(request), request.facts, with_history=False)
        return self._inputs.of(request.messages, request.facts, with_history=has_replied(request.messages))

    def _events(self, argument: Any, request: Request, session: Session) -> Generator[Any]:
        graph = self._graph
        if request.conversation is not None and not self._saves:  # LangGraph's server lends one too.
            saver = session.kept.setdefault("saver", InMemorySaver(serde=_Unserialised()))
            graph = graph.copy({"checkpointer": saver})
        config = {"configurable": {"thread_id": session.id, "facts": request.facts}}
        options: dict[str, Any] = {"stream_mode": ["values", "updates"]}  # Only updates tell of a breakpoint.
        options["output_keys"] = graph.output_channels  # The rest of its state is not for the user's eyes.
        if self._context_takes_facts:
            options["context"] = {"facts": request.facts}
        if not self._is_async:
            try:
                yield from graph.stream(argument, config, **options)
                return
            except (TypeError, NotImplementedError) as error:
                if not needs_async(error):
                    raise
            self._is_async = True
            if graph.checkpointer:
                argument = None  # It goes on from the step that failed.
        yield from one_by_one(graph.astream(argument, config, **options))
