"""Refuses a reply in which a field that we did not read could hold a tool call.

A field is suspect if something in it has the shape of a call, or if its name speaks of tools. It is cleared
when all that it holds are calls that were read elsewhere, since many formats list each call more than once.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

from ali_agent.models import parts
from ali_agent.models.json_data import parse_json
from ali_agent.models.messages import first_of
from ali_agent.models.parts import Unreadable, fields_of
from ali_agent.state import MessageToolCall

_DEEPEST = 30
_Suspicion = Literal["none", "slight", "strong"]
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_STRONG = {
    "tool",
    "tools",
    "calls",
    "called",
    "function",
    "functions",
    "invocation",
    "invocations",
    "invoked",
}
_SLIGHT = {"call", "action", "actions", "step", "steps", "operations", "commands", "executed"}
# A name with one of these words describes tools or calls, and records none: `tool_choice`, `expected_tools`.
_ABOUT = {
    *("id", "ids", "signatures", "choice", "config", "usage", "tokens", "reason", "type", "kind", "status"),
    *("definitions", "declarations", "schemas", "available", "allowed", "enabled", "expected", "suggested"),
    *("next", "request", "logprobs", "metadata"),
}
_DEFINITION = {"type", "function", "name", "description", "parameters", "strict"}
_NAME = re.compile(r"[A-Za-z][\w.:/-]*(\(.*\))?", re.S)
_JOINED_WORDS = re.compile(r"[a-z](_[a-z]|[A-Z])")  # As in waive_fee or waiveFee.


def refuse_unread_calls(unread: Iterable[tuple[str, Any]], known: Sequence[MessageToolCall]) -> None:
    for name, value in unread:
        for path, found in _suspects(str(name), value, known, 0):
            raise Unreadable(
                f"`{path}` could hold a tool call, and cannot be read: {parts.shown(found)}. "
                "List calls under `tool_calls`, or leave the field out."
            )


def _suspects(
    path: str, value: Any, known: Sequence[MessageToolCall], depth: int
) -> Iterator[tuple[str, Any]]:
    if value is None or isinstance(value, int | float | bytes):
        return
    name = path.rpartition(".")[2]
    if name in ("request", "tool_choice") or name.startswith("expected"):  # What was asked for, or hoped for.
        return
    value, suspicion = fields_of(value), _suspicion(name)
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            value = parse_json(value)
    if depth > _DEEPEST:
        yield path, value
    elif isinstance(value, list | tuple | set):
        for each in value:
            yield from _suspects(path, each, known, depth + 1)
    elif isinstance(value, Mapping):
        yield from _suspects_in(path, value, suspicion, known, depth)
    elif suspicion != "none" and not any(value == call["function"]["name"] for call in known):
        text = str(value)
        named = _NAME.fullmatch(text) and (name.endswith("s") or _JOINED_WORDS.search(text))
        if named or (suspicion == "strong" and text.lower() not in ("", "none", "auto")):
            yield path, value


def _suspects_in(
    path: str, fields: Mapping[str, Any], suspicion: _Suspicion, known: Sequence[MessageToolCall], depth: int
) -> Iterator[tuple[str, Any]]:
    inner = fields_of(fields.get("function"))
    flat = {**fields, **inner} if isinstance(inner, Mapping) else fields
    if _defines_a_tool(flat):
        return
    name, id, kind = parts.name_in(flat), first_of(flat, *parts.ID_FIELDS), parts.kind_of(flat)
    has_arguments = first_of(flat, *parts.ARGUMENT_FIELDS) is not None
    if (name and has_arguments) or parts.is_call(flat):
        if not _was_read(fields, known):
            yield path, fields
        return
    is_result = parts.is_result(flat) or (flat.get("role") == "tool" and bool(name or id))
    if id and (is_result or suspicion != "none") and any(id == call["id"] for call in known):
        return  # It is the result of a call that was read, or a note on one.
    if name and any(name == call["function"]["name"] for call in known):
        return
    named = suspicion == "slight" and (_NAME.fullmatch(name or "") or _JOINED_WORDS.search(kind))
    if is_result or named or (suspicion == "strong" and any(e or e == {} for e in fields.values())):
        yield path, fields
    else:
        for key, each in fields.items():
            yield from _suspects(f"{path}.{key}", each, known, depth + 1)


def _was_read(fields: Mapping[str, Any], known: Sequence[MessageToolCall]) -> bool:
    try:
        found = parts.call_in(fields)
    except Unreadable:
        return False
    return any(parts.same_call(found, call) for call in known)


def _defines_a_tool(fields: Mapping[str, Any]) -> bool:
    """A response may list the tools that were on offer. A definition has a schema where a call has values."""
    schema = first_of(fields, "parameters", "input_schema", "inputSchema")
    if isinstance(schema, Mapping) and schema:
        return "properties" in schema or str(schema.get("type")).lower() == "object"
    return "description" in fields and fields.keys() <= _DEFINITION


@lru_cache(maxsize=1024)
def _suspicion(name: str) -> _Suspicion:
    words = {word.lower() for word in _WORD.findall(name)}
    if words & _ABOUT:
        return "none"
    return "strong" if words & _STRONG else "slight" if words & _SLIGHT else "none"
