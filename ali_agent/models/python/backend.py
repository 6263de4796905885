"""`python:module:attribute`: a function, a LangChain runnable or a compiled LangGraph app."""

import inspect
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import Any, Protocol
from uuid import uuid4

from ali_agent.errors import InputError
from ali_agent.models.importing import imported, module_of
from ali_agent.models.langchain import ask_chat_model
from ali_agent.models.parts import Unreadable
from ali_agent.models.python.inputs import FunctionInputs, RunnableInputs, needs_async
from ali_agent.models.reading import TEXT_KEYS, read_reply
from ali_agent.models.sessions import Session, Sessions
from ali_agent.models.streams import joined
from ali_agent.models.threads import awaited, call_foreign, one_by_one
from ali_agent.models.types import Reply, Request, Source
from ali_agent.settings import Settings
from ali_agent.text import digest


class _Code(Protocol):
    """One kind of code. `remembers` and `runs_tools` mean what they do on a session and on a backend."""

    remembers: bool
    runs_tools: bool

    def answer(self, request: Request, session: Session) -> Reply: ...


class PythonBackend:
    def __init__(self, source: Source, settings: Settings) -> None:
        self._code, self._timeout = _code(imported(source.spec)), settings.timeout
        self._sessions = Sessions(remembers=self._code.remembers)
        self.runs_tools = self._code.runs_tools
        file = Path(getattr(module_of(source.spec), "__file__", None) or "")
        self._revision = {"revision": digest(file.read_bytes())} if file.is_file() else {}

    def check(self) -> None:
        """Importing it was the check."""

    def describe(self) -> dict[str, str]:
        return dict(self._revision)

    def complete(self, request: Request) -> Reply:
        try:
            with self._sessions.turn(request) as session:
                return call_foreign(lambda: self._code.answer(request, session), self._timeout)
        except Unreadable as error:
            raise Unreadable(
                f"{error} Return text, a message, or a dict with a new assistant message under `messages` "
                f"or text under one of: {', '.join(TEXT_KEYS)}."
            ) from None


def _code(code: Any) -> _Code:
    if hasattr(code, "get_input_jsonschema"):
        if hasattr(code, "channels") and hasattr(code, "checkpointer"):
            from ali_agent.models.python.graph import Graph

            return Graph(code)
        return _ChatModel(code) if hasattr(code, "bind_tools") else _Runnable(code)
    if not callable(code):
        raise InputError("It is no function, runnable or compiled graph. A StateGraph needs .compile().")
    return _Function(code)


class _Function:
    def __init__(self, function: Any) -> None:
        self._function, self._inputs = function, FunctionInputs(function)
        self.remembers, self.runs_tools = self._inputs.takes_id, not self._inputs.takes_tools

    def answer(self, request: Request, session: Session) -> Reply:
        first, others = self._inputs.of(request, session)
        return _read(self._function(first, **others), request)


class _ChatModel:
    remembers = runs_tools = False

    def __init__(self, model: Any) -> None:
        self._model = model

    def answer(self, request: Request, session: Session) -> Reply:
        return ask_chat_model(self._model, request)


class _Runnable:
    runs_tools = True

    def __init__(self, runnable: Any) -> None:
        self._runnable, self._inputs = runnable, RunnableInputs(runnable)
        self.remembers = hasattr(runnable, "get_session_history")  # A RunnableWithMessageHistory.

    def answer(self, request: Request, session: Session) -> Reply:
        argument = self._inputs.of(session.unheard(request), request.facts)
        # What is sent the whole history gets a new thread, in case a graph within it remembers too.
        id = session.id if self.remembers else str(uuid4())
        config = {"configurable": {"thread_id": id, "session_id": id, "facts": request.facts}}
        try:
            result = self._runnable.invoke(argument, config)
        except (TypeError, NotImplementedError) as error:
            if not needs_async(error):
                raise
            result = self._runnable.ainvoke(argument, config)
        return _read(result, request)


def _read(result: Any, request: Request) -> Reply:
    if inspect.iscoroutine(result):
        result = awaited(result)
    if isinstance(result, AsyncIterator):
        result = one_by_one(result)
    if isinstance(result, Iterator):
        result = joined(list(result))
    return result if isinstance(result, Reply) else read_reply(result, request.messages)
