"""The tools that `--tools` gives a bare model: their schemas, and where their results come from."""

import inspect
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ali_agent.conversations.code import load_code
from ali_agent.conversations.json_file import read_entries
from ali_agent.errors import InputError
from ali_agent.state import ToolCall
from ali_agent.text import printable

__all__ = ["Tool", "as_result", "load_tools", "names_code", "tools_of"]

_MOST_BYTES = 10_000_000
_MOST_TOOLS = 128  # OpenAI's limit.
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")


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


class _Fixture(BaseModel):
    model_config = ConfigDict(extra="forbid")

    arguments: dict[str, Any] = {}
    result: Any


# What the Model Context Protocol and Anthropic add to a tool, which a model need not see.
_UNUSED = ("title", "annotations", "outputSchema", "icons", "execution", "_meta", "cache_control")


class _Parameters(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: Literal["object"] = "object"
    properties: dict[str, dict[str, Any]] = {}
    required: list[str] = []


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    type: Literal["function"] = "function"
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    description: str = ""
    parameters: _Parameters = _Parameters()
    strict: bool | None = None
    results: list[_Fixture] = []
    result: Any = None


def names_code(source: str) -> bool:
    return source.startswith("python:") or source.endswith(".py")


def load_tools(source: str | None) -> dict[str, Tool]:
    """The tools by name, from a JSON or JSON Lines file, a Python file or `python:module:attribute`."""
    if not source:
        return {}
    path = Path(source)
    return _load(source, path.stat().st_mtime_ns if path.is_file() else 0)


def as_result(value: Any) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str))


@lru_cache(maxsize=8)
def _load(source: str, modified: int) -> dict[str, Tool]:
    if names_code(source):
        return tools_of(load_code(source), source)
    return _by_name(_from_file(Path(source)), source)


def tools_of(found: Any, source: str = "The world") -> dict[str, Tool]:
    """The tools in a module, a list or a mapping of functions and LangChain tools."""
    return _by_name(_from_code(found, source), source)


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
    for line, value in read_entries(path, ("tools", "functions"), _MOST_BYTES):
        where = f"{path}, line {line}"
        if not isinstance(value, dict):
            raise InputError(f"{where}: a tool is an object with a name, a description and parameters.")
        if isinstance(value.get("function"), dict):
            value |= value.pop("function")
        if "input_schema" in value:  # Anthropic's name for it, and below the Model Context Protocol's.
            value["parameters"] = value.pop("input_schema")
        elif "inputSchema" in value:
            value["parameters"] = value.pop("inputSchema")
        try:
            entry = _Entry.model_validate({key: each for key, each in value.items() if key not in _UNUSED})
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{where}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
        _check_parameters(entry.parameters, where)
        fixtures = [(fixture.arguments, fixture.result) for fixture in entry.results]
        fixtures += [({}, entry.result)] if "result" in value else []
        function = entry.model_dump(include={"name", "description", "parameters"})
        yield where, Tool({"type": "function", "function": function}, fixtures=fixtures)


def _check_parameters(parameters: _Parameters, where: str) -> None:
    if missing := [name for name in parameters.required if name not in parameters.properties]:
        raise InputError(f"{where}: {missing[0]} is required, but is not among the properties.")
    for name, schema in parameters.properties.items():
        kinds = schema.get("type", [])
        if any(kind not in _TYPES for kind in (kinds if isinstance(kinds, list) else [kinds])):
            raise InputError(f"{where}: the type of {name} must be one of {', '.join(_TYPES)}.")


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
