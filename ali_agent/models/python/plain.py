"""A function, a chat model or a chain as a target."""

from collections.abc import AsyncIterator, Iterator
from typing import Any
from uuid import uuid4

from ali_agent.errors import InputError
from ali_agent.hooks.watch import Watch
from ali_agent.models.langchain import ask_chat_model
from ali_agent.models.parts import Unreadable
from ali_agent.models.python.code import Code
from ali_agent.models.python.inputs import FunctionInputs, RunnableInputs
from ali_agent.models.reading import TEXT_KEYS, read_reply
from ali_agent.models.sessions import Session
from ali_agent.models.streams import joined
from ali_agent.models.threads import finished, one_by_one
from ali_agent.models.types import Reply, Request

WHAT_TO_RETURN = (
    "Return text, a message, or a dict with a new assistant message under `messages` "
    f"or text under one of: {', '.join(TEXT_KEYS)}."
)


def plain_code(code: Any) -> Code:
    if hasattr(code, "get_input_jsonschema"):
        return _ChatModel(code) if hasattr(code, "bind_tools") else _Runnable(code)
    if hasattr(code, "add_node"):
        raise InputError("A StateGraph needs .compile().")
    if not callable(code):
        raise InputError(
            f"It is a {type(code).__name__}. Name a function, a LangChain runnable, or an agent of "
            "LangGraph, the OpenAI Agents SDK, Pydantic AI or Google ADK. Call any other from a function."
        )
    return _Function(code)


class _Function(Code):
    def __init__(self, function: Any) -> None:
        self._function, self._inputs = function, FunctionInputs(function)
        self.remembers, self.runs_tools = self._inputs.takes_id, not self._inputs.takes_tools

    def answer(self, request: Request, session: Session, watch: Watch) -> Reply:
        first, others = self._inputs.of(request, session)
        return _read(self._function(first, **others), request)


class _ChatModel(Code):
    remembers = runs_tools = False

    def __init__(self, model: Any) -> None:
        self._model = model

    def answer(self, request: Request, session: Session, watch: Watch) -> Reply:
        return ask_chat_model(self._model, request)


class _Runnable(Code):
    def __init__(self, runnable: Any) -> None:
        self._runnable, self._inputs = runnable, RunnableInputs(runnable.get_input_jsonschema(), runnable)
        self.remembers = hasattr(runnable, "get_session_history")  # A RunnableWithMessageHistory.

    def answer(self, request: Request, session: Session, watch: Watch) -> Reply:
        from ali_agent.hooks.langgraph import needs_async

        argument = self._inputs.of(session.unheard(request), request.facts)
        # What is sent the whole history gets a new thread, in case a graph within it remembers too.
        id = session.id if self.remembers else str(uuid4())
        config = {"configurable": {"thread_id": id, "session_id": id, "facts": request.facts}}
        try:
            result = self._runnable.invoke(argument, config)
        except (TypeError, NotImplementedError) as error:
            if not needs_async(error) or watch.hooked:
                raise
            result = self._runnable.ainvoke(argument, config)
        return _read(result, request)


def _read(result: Any, request: Request) -> Reply:
    result = finished(result)
    if isinstance(result, AsyncIterator):
        result = one_by_one(result)
    try:
        if isinstance(result, Iterator):
            result = joined(list(result))
        return result if isinstance(result, Reply) else read_reply(result, request.messages)
    except Unreadable as error:
        raise Unreadable(f"{error} {WHAT_TO_RETURN}") from None
