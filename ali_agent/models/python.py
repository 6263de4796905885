"""`python:module:attribute`: a function, a LangChain runnable or a compiled LangGraph app."""

import inspect
import os
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any
from uuid import uuid4

from ali_agent.errors import InputError, ModelError
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import as_prompt, reply_of
from ali_agent.models.threads import awaited, call_foreign
from ali_agent.models.types import Message, Reply, Request
from ali_agent.text import digest

_OUTPUT_KEYS = ("output", "answer", "response", "reply", "result", "content", "text")

Shape = Callable[[Sequence[Message]], Any]  # Turns a conversation into the argument that the code takes.


class PythonBackend:
    def __init__(self, name: str, timeout: float) -> None:
        module, _, attribute = name.partition(":")
        if not module or not attribute:
            raise InputError("Write it as python:module:attribute, such as python:my_app:answer.")
        self._timeout = timeout
        self._module = _import(module.removesuffix(".py").replace("/", "."))
        try:
            self._code: Any = reduce(getattr, attribute.split("."), self._module)
        except AttributeError:
            raise InputError(f"The module {module} has nothing called {attribute}.") from None
        self._runnable = hasattr(self._code, "get_input_jsonschema")
        if not self._runnable and not callable(self._code):
            raise InputError("It is no function, runnable or compiled graph. A StateGraph needs .compile().")
        self._shape = _runnable_shape(self._code) if self._runnable else _function_shape(self._code)

    def check(self) -> None:
        """Importing it was the check."""

    def describe(self) -> dict[str, str]:
        source = Path(getattr(self._module, "__file__", None) or "")
        return {"revision": digest(source.read_bytes())} if source.is_file() else {}

    def complete(self, request: Request) -> Reply:
        return call_foreign(lambda: _reply(self._run(self._shape(request.messages))), self._timeout)

    def _run(self, argument: Any) -> Any:
        if not self._runnable:
            result = self._code(argument)
            return awaited(result) if inspect.iscoroutine(result) else result
        config = {"configurable": {"thread_id": str(uuid4())}}  # An app that remembers starts afresh.
        try:
            return self._code.invoke(argument, config)
        except TypeError as error:
            if "ainvoke" not in str(error):  # LangChain's way of saying that the code is async.
                raise
        return awaited(self._code.ainvoke(argument, config))


def _import(module: str) -> Any:
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        return import_module(module)
    except Exception as error:  # noqa: BLE001 - A user's module can raise anything.
        missing = isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}.")
        fix = " Run ali-agent from the folder that holds it, or set PYTHONPATH." if missing else ""
        raise InputError(
            f"Importing {module} raised {type(error).__name__}: {excerpt(str(error))}.{fix}"
        ) from None


def _copied(messages: Sequence[Message]) -> list[dict[str, Any]]:
    return [dict(message) for message in messages]


def _function_shape(function: Any) -> Shape:
    with suppress(TypeError, ValueError):  # Not every callable has a signature.
        if next(iter(inspect.signature(function).parameters), None) == "messages":
            return _copied
    return as_prompt


def _runnable_shape(runnable: Any) -> Shape:
    schema = runnable.get_input_jsonschema()
    fields = list(schema.get("properties", {}))
    if "messages" in fields:
        return lambda messages: {"messages": _copied(messages)}
    if fields:
        named = [name for name in fields if name in ("input", "question", "query", "prompt", "message")]
        inputs = named or schema.get("required") or fields
        if len(inputs) > 1:
            raise InputError(f"It takes several inputs ({', '.join(inputs)}). Wrap it in a function of one.")
        return lambda messages: {inputs[0]: as_prompt(messages)}
    if "HumanMessage" in schema.get("$defs", {}):  # A chat model, or a chain that starts with one.
        return _copied
    first = getattr(runnable, "first", runnable)
    return _function_shape(getattr(first, "func", None) or getattr(first, "afunc", None))


def _reply(result: Any) -> Reply:
    if isinstance(result, Reply):
        return result
    if isinstance(result, Iterator):
        result = "".join(result)
    if isinstance(result, str):
        return Reply(result)
    if hasattr(result, "response_metadata"):
        return reply_of(result)
    if isinstance(result, Mapping):
        if turn := _last_turn(result.get("messages") or []):
            replies = [reply_of(message) for message in turn]
            return Reply(
                text=replies[-1].text,
                stop=replies[-1].stop,
                tool_calls=[call for reply in replies for call in reply.tool_calls],
                input_tokens=sum(reply.input_tokens for reply in replies),
                output_tokens=sum(reply.output_tokens for reply in replies),
            )
        for key in _OUTPUT_KEYS:
            if result.get(key) is not None:
                return _reply(result[key])
    raise ModelError(
        f"It returned {excerpt(repr(result))}. Return text, a message, or a dict with a new assistant "
        f"message under `messages` or text under one of: {', '.join(_OUTPUT_KEYS)}."
    )


def _last_turn(messages: Sequence[Any]) -> list[Any]:
    """The assistant's messages since the user last spoke. An agent calls its tools in the earlier ones."""
    from langchain_core.messages import convert_to_messages

    turn: list[Any] = []
    for message in convert_to_messages(messages):
        if message.type == "human":
            turn.clear()
        elif message.type == "ai":
            turn.append(message)
    return turn
