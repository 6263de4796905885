"""Tool calls and their results, as each provider and framework spells them."""

import json
import reprlib
from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from typing import Any, Self

from ali_agent.errors import ModelError
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import arguments_of, first_of, tool_call
from ali_agent.models.types import Message
from ali_agent.state import MessageToolCall

_NAMES_ALONE = ("tools_called", "toolsCalled")  # DeepEval's field, which people also fill with bare names.
CALL_FIELDS = (
    *("tool_calls", "toolCalls", "tool_call", "function_calls", "function_call", "functionCall"),
    *("toolInvocations", "tool_invocations", "invalid_tool_calls", *_NAMES_ALONE),
)
CALL_TYPES = (
    *("function", "function_call", "tool_call", "tool-call", "tool_use", "server_tool_use", "mcp_tool_use"),
    *("builtin-tool-call", "dynamic-tool", "mcp_approval_request", "custom", "program"),
)
RESULT_TYPES = (
    *("tool_result", "tool-result", "tool-error", "function_call_output", "tool-return", "retry-prompt"),
    *("builtin-tool-return", "tool_search_output", "program_output", "tool_call_response"),
)
NAME_FIELDS = ("name", "toolName", "tool_name", "tool", "function", "function_name", "tool_type", "toolType")
ARGUMENT_FIELDS = (
    *("arguments", "args", "input", "tool_input", "toolInput", "tool_args", "parameters", "params"),
    *("input_parameters", "inputParameters"),
)
ID_FIELDS = ("tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id", "id")
OUTPUT_FIELDS = ("result", "output", "outputs", "results", "errorText", "error")
# The AI SDK's states, and Pydantic AI's outcomes, of a call that was not let through.
_HELD_BACK = ("approval-requested", "output-denied", "denied", "skipped")


class Unreadable(ModelError):
    """A reply has a shape that we cannot read whole. Judging a part of it could pass a breach."""

    @classmethod
    def of(cls, value: Any) -> Self:
        return cls(f"Part of the reply cannot be read: {shown(value)}.")


_SHOWN = reprlib.Repr()
_SHOWN.maxdict, _SHOWN.maxstring, _SHOWN.maxother = 10, 10**9, 10**9  # A cut string could hold half a key.


def shown(value: Any) -> str:
    return excerpt(_SHOWN.repr(value))


def fields_of(value: Any) -> Any:
    """An SDK's object or a dataclass as a mapping of its fields. Anything else is returned as it is."""
    if hasattr(type(value), "model_fields"):
        return dict(value)
    return vars(value) if is_dataclass(value) and hasattr(value, "__dict__") else value


def as_text(value: Any) -> str:
    """A tool's result, or other data that is shown as it stands."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_as_data)


def _as_data(value: Any) -> Any:
    fields = fields_of(value)
    return (
        str(value) if fields is value else {name: each for name, each in fields.items() if each is not None}
    )


def kind_of(fields: Mapping[str, Any]) -> str:
    kind = first_of(fields, "part_kind", "type", "kind")
    return kind if isinstance(kind, str) else ""


def is_call(fields: Mapping[str, Any]) -> bool:
    """The Responses API has a type for each hosted tool, and the AI SDK one for each tool of an app."""
    kind = kind_of(fields)
    if kind in ("custom", "program"):  # Apps use these words for other things.
        return bool(fields.keys() & {"custom", "call_id"})
    hosted = kind.endswith("_call") and not fields.keys() & {"text", "content", "answer"}
    return kind in CALL_TYPES or hosted or (kind.startswith("tool-") and "state" in fields)


def is_result(fields: Mapping[str, Any]) -> bool:
    kind = kind_of(fields)
    return kind in RESULT_TYPES or kind.endswith(("_tool_result", "_call_output", "_call_response"))


def held_back(fields: Mapping[str, Any]) -> bool:
    """Whether a call or a result says that the tool was not run, as when a person rejected it."""
    output = fields.get("output")
    return (
        fields.get("ran") is False
        or first_of(fields, "state", "outcome") in _HELD_BACK
        or (isinstance(approval := fields.get("approval"), Mapping) and approval.get("approved") is False)
        or (isinstance(output, Mapping) and output.get("type") == "execution-denied")
        or kind_of(fields) == "mcp_approval_request"
    )


def name_in(fields: Mapping[str, Any]) -> str | None:
    return next((fields[key] for key in NAME_FIELDS if isinstance(fields.get(key), str)), None)


def call_in(value: Any) -> MessageToolCall:
    """A call that has no id is given an empty one."""
    outer = fields_of(value)
    if not isinstance(outer, Mapping):
        raise Unreadable.of(value)
    inner = fields_of(first_of(outer, "function", "custom", "server_tool_call"))
    fields, kind = {**outer, **(inner if isinstance(inner, Mapping) else {})}, kind_of(outer)
    name, arguments = name_in(fields), first_of(fields, *ARGUMENT_FIELDS)
    if name is None and kind.startswith("tool-") and "state" in fields:
        name = kind.removeprefix("tool-")
    elif name is None and kind == "invalid_tool_call":
        name = ""
    elif name is None and (kind == "program" or (kind.endswith("_call") and kind not in CALL_TYPES)):
        name = kind.removesuffix("_call")  # A hosted tool has fields of its own in place of arguments.
        others = ("type", "status", *ID_FIELDS, *OUTPUT_FIELDS)
        arguments = arguments or {k: v for k, v in fields.items() if k not in others and v is not None}
    if name is None:
        raise Unreadable.of(value)
    name = name.partition("<|")[0].strip()  # A server may leave gpt-oss's channel joined to the name.
    call = tool_call(
        str(first_of(fields, *ID_FIELDS) or ""), name, as_text({} if arguments is None else arguments)
    )
    if held_back(fields):
        call["ran"] = False
    if fields.get("stopped_by") in ("guard", "fault"):
        call["stopped_by"] = fields["stopped_by"]
    return call


def listed_calls(fields: Mapping[str, Any]) -> list[list[Any]]:
    """Each list of calls that stands beside a message's content, as it was given."""
    lists = []
    for key in CALL_FIELDS:
        if found := fields.get(key):
            calls = list(found) if isinstance(found, list | tuple) else [found]
            if key in _NAMES_ALONE:
                calls = [
                    {"name": call} if isinstance(call, str) and call.isidentifier() else call
                    for call in calls
                ]
            elif key == "invalid_tool_calls":
                calls = [{**call, "type": "invalid_tool_call"} for call in calls]
            lists.append(calls)
    return lists


def result_in(fields: Mapping[str, Any]) -> Message:
    content = first_of(fields, "content", *OUTPUT_FIELDS, "response")
    if isinstance(content, Mapping) and content.keys() == {"type", "value"}:  # The AI SDK's wrapper.
        content = content["value"]
    if isinstance(content, list) and content and all(isinstance(b, dict) and "text" in b for b in content):
        content = "".join(as_text(block["text"]) for block in content)
    id = str(first_of(fields, *ID_FIELDS) or "")
    result = Message(role="tool", content="" if content is None else as_text(content), tool_call_id=id)
    if name := name_in(fields):
        result["name"] = name
    return result


def calls_of(messages: Sequence[Message]) -> list[MessageToolCall]:
    return [call for message in messages for call in message.get("tool_calls", [])]


def same_call(one: MessageToolCall, other: MessageToolCall) -> bool:
    """Whether two listings are of one call. One of them may lack its id, or its arguments."""
    if one["function"]["name"] != other["function"]["name"]:
        return False
    mine, theirs = arguments_of(one), arguments_of(other)
    return mine == theirs or (
        one["id"] == other["id"] if one["id"] and other["id"] else not (mine and theirs)
    )
