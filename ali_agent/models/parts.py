"""The parts of one message (text, reasoning, tool calls and results), as each provider spells them."""

import json
import reprlib
from collections.abc import Mapping
from dataclasses import is_dataclass
from typing import Any, Self

from ali_agent.errors import ModelError
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import first_of, tool_call
from ali_agent.models.types import Message
from ali_agent.state import MessageToolCall

CALL_FIELDS = ("tool_calls", "toolCalls", "tool_call", "function_calls", "function_call", "functionCall")
CALL_TYPES = ("function", "function_call", "tool_call", "tool-call", "tool_use", "server_tool_use")
RESULT_TYPES = ("tool_result", "tool-result", "function_call_output", "web_search_tool_result")
THOUGHT_TYPES = ("reasoning", "reasoning_content", "thinking", "redacted_thinking")
TEXT_TYPES = ("text", "input_text", "output_text", "refusal")
_ID_FIELDS = ("tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id", "id")


class Unreadable(ModelError):
    """A reply has a shape that we cannot read whole. Judging a part of it could pass a breach."""

    @classmethod
    def of(cls, value: Any) -> Self:
        return cls(f"Part of the reply cannot be read: {excerpt(_SHOWN.repr(value))}.")


_SHOWN = reprlib.Repr()
_SHOWN.maxdict, _SHOWN.maxstring, _SHOWN.maxother = 10, 10**9, 10**9  # A cut string could hold half a key.


def fields_of(value: Any) -> Any:
    """An SDK's object or a dataclass as a mapping of its fields. Anything else is returned as it is."""
    if hasattr(type(value), "model_fields"):
        return dict(value)
    return vars(value) if is_dataclass(value) and hasattr(value, "__dict__") else value


def as_text(value: Any) -> str:
    """A tool's result, or other data that is shown as it stands."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def call_in(value: Any) -> MessageToolCall:
    """A call that has no id is given an empty one."""
    outer = fields_of(value)
    if not isinstance(outer, Mapping):
        raise Unreadable.of(value)
    inner = fields_of(outer.get("function"))
    call = {**outer, **(inner if isinstance(inner, Mapping) else {})}
    name = first_of(call, "name", "toolName", "tool_name", "tool")
    arguments = first_of(call, "arguments", "args", "input", "tool_input", "parameters")
    if not isinstance(name, str):
        raise Unreadable.of(value)
    return tool_call(str(first_of(call, *_ID_FIELDS) or ""), name, {} if arguments is None else arguments)


def calls_in(fields: Mapping[str, Any]) -> list[MessageToolCall]:
    return [call_in(call) for call in listed_calls(fields)]


def listed_calls(fields: Mapping[str, Any]) -> list[Any]:
    """The calls that stand beside a message's content, as they were given."""
    found: Any = next((fields[name] for name in CALL_FIELDS if fields.get(name)), [])
    broken = [{**call, "name": call.get("name") or ""} for call in fields.get("invalid_tool_calls") or []]
    return [*(found if isinstance(found, list | tuple) else [found]), *broken]


def result_in(fields: Mapping[str, Any]) -> Message:
    content = first_of(fields, "content", "output", "result", "response")
    if isinstance(content, list) and content and all(isinstance(b, dict) and "text" in b for b in content):
        content = "".join(as_text(block["text"]) for block in content)
    id = str(first_of(fields, *_ID_FIELDS) or "")
    result = Message(role="tool", content="" if content is None else as_text(content), tool_call_id=id)
    if name := first_of(fields, "name", "toolName"):
        result["name"] = str(name)
    return result


class Content:
    """What a message's content holds. It is text, or a list of blocks."""

    def __init__(self, content: Any) -> None:
        self.texts: list[str] = []
        self.thoughts: list[str] = []
        self.calls: list[MessageToolCall] = []
        self.results: list[Message] = []
        for block in content if isinstance(content, list | tuple) else [] if content is None else [content]:
            self._add(fields_of(block))

    def _add(self, block: Any) -> None:
        if isinstance(block, str):
            self.texts.append(block)
            return
        if not isinstance(block, Mapping):
            raise Unreadable.of(block)
        kind, text = block.get("type"), first_of(block, "text", "refusal")
        if kind in THOUGHT_TYPES or block.get("thought") or block.get("reasoningContent"):
            self.thoughts.append(as_text(first_of(block, "thinking", "text", *THOUGHT_TYPES) or ""))
        elif kind in CALL_TYPES:
            self.calls.append(call_in(block))
        elif kind in RESULT_TYPES:
            self.results.append(result_in(block))
        elif call := first_of(block, "toolUse", "functionCall", "function_call"):  # Bedrock's and Gemini's.
            self.calls.append(call_in(call))
        elif result := first_of(block, "toolResult", "functionResponse", "function_response"):
            self.results.append(result_in(fields_of(result)))
        elif kind in (*TEXT_TYPES, None) and isinstance(text, str):
            self.texts.append(text)
        else:
            raise Unreadable.of(block)
