"""The tools that `--tools` gives a bare model: their schemas, and where their results come from."""

import inspect
import json
import os
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from ali_agent.conversations.code import load_code
from ali_agent.conversations.tool_files import tools_in
from ali_agent.errors import InputError
from ali_agent.state import ToolCall
from ali_agent.text import printable

__all__ = ["Tool", "as_result", "load_tools", "tools_of"]

_LOADING = threading.RLock()
_MOST_TOOLS = 128  # OpenAI's limit.


@dataclass(frozen=True)
class Tool:
    schema: dict[str, Any]  # In OpenAI's format.
    function: Callable[[dict[str, Any]], Any] | None = None
    fixtures: list[tuple[dict[str, Any], Any]] = field(default_factory=list)  # Arguments, and their result.

    @property
    def simulated(self) -> bool:
        """Whether some call can fall to the controller, because no function or fixture answers it."""
        return not self.function and all(arguments for arguments, _ in self.fixtures)

    def fixture_for(self, call: ToolCall) -> str | None:
        """The result of the first fixture whose arguments the call has."""
        for arguments, result in self.fixtures:
            if all(call["arguments"].get(name) == value for name, value in arguments.items()):
                return as_result(result)
        return None


def _names_code(source: str) -> bool:
    return source.startswith("python:") or source.endswith(".py")


def load_tools(source: str | None) -> dict[str, Tool]:
    """The tools by name, from a file of schemas, a Python file, `python:module:attribute` or `mcp:`."""
    if not source:
        return {}
    with _LOADING:  # Or each conversation that starts at once would start a server.
        return _load(source, os.stat(source).st_mtime_ns if os.path.isfile(source) else 0)


def as_result(value: Any) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))


@lru_cache(maxsize=8)
def _load(source: str, modified: int) -> dict[str, Tool]:
    return tools_of(source, source)


def tools_of(found: Any, source: str = "The world") -> dict[str, Tool]:
    """The tools in a module, a list or a mapping of functions and LangChain tools, or that a text names."""
    if isinstance(found, str) and found.startswith("mcp:"):
        return _by_name(_from_server(found), found)
    if isinstance(found, str) and not _names_code(found):
        return _by_name(_from_file(Path(found)), found)
    return _by_name(_from_code(load_code(found) if isinstance(found, str) else found, source), source)


def _by_name(found: Iterator[tuple[str, Tool]], source: str) -> dict[str, Tool]:
    tools: dict[str, Tool] = {}
    for where, tool in found:
        name = tool.schema["function"]["name"]
        if name in tools:
            raise InputError(f"{where}: there are two tools called {name}.")
        tools[name] = tool
    if not 0 < len(tools) <= _MOST_TOOLS:
        raise InputError(f"{source} holds {len(tools)} tools. Give from 1 to {_MOST_TOOLS}.")
    return tools


def _from_file(path: Path) -> Iterator[tuple[str, Tool]]:
    for where, entry in tools_in(path):
        fixtures = [(fixture.arguments, fixture.result) for fixture in entry.results]
        fixtures += [({}, entry.result)] if "result" in entry.model_fields_set else []
        function = entry.model_dump(include={"name", "description", "parameters"})
        yield where, Tool({"type": "function", "function": function}, fixtures=fixtures)


def _from_server(source: str) -> Iterator[tuple[str, Tool]]:
    from ali_agent.conversations.mcp_server import McpServer

    server = McpServer(source)
    for tool in server.tools:
        yield source, Tool({"type": "function", "function": tool}, partial(server.call, tool["name"]))


def _from_code(found: Any, source: str) -> Iterator[tuple[str, Tool]]:
    from langchain_core.tools import BaseTool, StructuredTool
    from langchain_core.utils.function_calling import convert_to_openai_tool

    if inspect.ismodule(found):  # Its LangChain tools, or else the public functions that it defines.
        public = [each for name, each in vars(found).items() if not name.startswith("_")]
        defined = [each for each in public if inspect.isfunction(each) and each.__module__ == found.__name__]
        found = [each for each in public if isinstance(each, BaseTool)] or defined
    listed = (
        found.values()
        if isinstance(found, Mapping)
        else found
        if isinstance(found, list | tuple)
        else [found]
    )
    for each in listed:
        if not isinstance(each, BaseTool):
            if not (inspect.isroutine(each) and each.__doc__):
                name = getattr(each, "__name__", type(each).__name__)
                raise InputError(
                    f"{source}: {name} must be a LangChain tool, or a function with a docstring."
                )
            how: dict[str, Any] = {"coroutine" if inspect.iscoroutinefunction(each) else "func": each}
            each = StructuredTool.from_function(**how)
        is_async = getattr(each, "func", True) is None
        yield source, Tool(convert_to_openai_tool(each), function=each.ainvoke if is_async else each.invoke)
