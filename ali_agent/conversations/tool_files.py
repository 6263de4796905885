"""Reads a file of tool schemas, as OpenAI, Anthropic, Gemini, Bedrock, MCP or OpenAPI would have them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ali_agent.conversations.json_file import read_entries
from ali_agent.conversations.openapi import operations_in
from ali_agent.datasets import read_text
from ali_agent.errors import InputError, first_problem
from ali_agent.models.messages import first_of
from ali_agent.text import one_line

__all__ = ["Entry", "tools_in"]

_MOST_BYTES = 10_000_000
_MOST_VALUES = 100_000  # In one tool. A reference or a YAML alias can multiply a small file.
_TYPES = ("string", "number", "integer", "boolean", "array", "object", "null")
# The keys under which a request, a response or one of Gemini's tools holds tools.
_HOLDERS = ("tools", "functions", "function_declarations", "functionDeclarations", "result", "toolConfig")
_WRAPPERS = ("function", "toolSpec")
_PARAMETERS = ("input_schema", "inputSchema", "parametersJsonSchema", "parameters_json_schema")
# What providers add to a tool, which a model need not see.
_UNUSED = (
    *("title", "annotations", "outputSchema", "output_schema", "icons", "execution", "_meta", "meta"),
    *("cache_control", "input_examples", "defer_loading", "allowed_callers", "eager_input_streaming"),
    *("response", "responseJsonSchema", "response_json_schema", "behavior"),
)
_DATA = ("enum", "const", "default", "example", "examples")  # The keywords of a schema that hold no schema.
_NAMED = ("properties", "$defs", "definitions", "patternProperties")  # Those that hold schemas by name.


class _Fixture(BaseModel):
    model_config = ConfigDict(extra="forbid")

    arguments: dict[str, Any] = {}
    result: Any


class _Parameters(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: Literal["object"] = "object"
    properties: dict[str, dict[str, Any]] = {}
    required: list[str] = []


class Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    type: Literal["function", "custom"] = "function"
    name: str = Field(pattern=r"^[\w.-]{1,64}$")
    description: str = ""
    parameters: _Parameters = _Parameters()
    strict: bool | None = None
    results: list[_Fixture] = []
    result: Any = None


def tools_in(path: Path) -> Iterator[tuple[str, Entry]]:
    """Each tool, and the place to name in an error about it."""
    try:
        for where, value in _values_in(path):
            yield from _tools_within(value, where)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply.") from None


def _values_in(path: Path) -> list[tuple[str, Any]]:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return [(f"{path}, line {n}", value) for n, value in read_entries(path, _HOLDERS, _MOST_BYTES)]
    try:
        return [(str(path), yaml.safe_load(read_text(path, _MOST_BYTES)))]
    except (yaml.YAMLError, ValueError) as error:
        raise InputError(f"{path} is not YAML: {one_line(str(error))}") from None


def _tools_within(value: Any, where: str) -> Iterator[tuple[str, Entry]]:
    if isinstance(value, list):
        for number, each in enumerate(value, 1):
            yield from _tools_within(each, f"{where}, item {number}")
    elif not isinstance(value, dict):
        raise InputError(f"{where}: a tool is an object with a name, a description and parameters.")
    elif "openapi" in value or "swagger" in value:
        for operation, tool in operations_in(value, where):
            yield operation, _entry(tool, operation)
    elif not value.keys() & {"name", *_WRAPPERS} and (held := first_of(value, *_HOLDERS)):
        yield from _tools_within(held, where)
    else:
        yield where, _entry(value, where)


def _entry(value: dict[str, Any], where: str) -> Entry:
    for wrapper in _WRAPPERS:
        if isinstance(value.get(wrapper), dict):
            value = {key: each for key, each in value.items() if key != wrapper} | value[wrapper]
    fields = {
        "parameters" if key in _PARAMETERS else key: each
        for key, each in value.items()
        if key not in _UNUSED and (each is not None or key == "result")
    }
    if isinstance(parameters := fields.get("parameters"), dict):
        room = iter(range(_MOST_VALUES))
        fields["parameters"] = _as_json_schema(parameters.get("json", parameters), room, where)
    try:
        entry = Entry.model_validate(fields)
    except ValidationError as error:
        raise InputError(f"{where}: {first_problem(error)}") from None
    if missing := [name for name in entry.parameters.required if name not in entry.parameters.properties]:
        raise InputError(f"{where}: {missing[0]} is required, but is not among the properties.")
    for name, schema in entry.parameters.properties.items():
        kinds = schema.get("type", [])
        if any(kind not in _TYPES for kind in (kinds if isinstance(kinds, list) else [kinds])):
            raise InputError(f"{where}: the type of {name} must be one of {', '.join(_TYPES)}.")
    return entry


def _as_json_schema(value: Any, room: Iterator[int], where: str, keyword: str = "") -> Any:
    """Gemini writes types in capitals, and its SDK saves every keyword that is not set as null."""
    if next(room, None) is None:
        raise InputError(f"{where}: its schema holds more than {_MOST_VALUES} values.")
    if isinstance(value, list):
        return [_as_json_schema(each, room, where, keyword) for each in value]
    if not isinstance(value, dict):
        plain = value if isinstance(value, str | int | float | None) else str(value)  # YAML has dates.
        return plain.lower() if keyword == "type" and isinstance(plain, str) else plain
    inner = "enum" if keyword in _DATA else "" if keyword in _NAMED else None
    return {
        str(key): _as_json_schema(each, room, where, key if inner is None else inner)
        for key, each in value.items()
        if each is not None or keyword in _DATA or key == "const"
    }
