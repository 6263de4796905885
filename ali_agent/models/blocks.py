"""Reads a message's content, block by block and in order, into our messages."""

from collections.abc import Mapping
from typing import Any, Literal

from ali_agent.models import parts
from ali_agent.models.messages import first_of
from ali_agent.models.parts import Unreadable, as_text, fields_of, kind_of
from ali_agent.models.types import Message

Speaker = Literal["system", "user", "assistant", "tool"]

THOUGHT_TYPES = ("reasoning", "reasoning_content", "thinking", "redacted_thinking", "redacted-reasoning")
# Blocks that hold nothing that the agent said or did: markers, citations, settings and lists of tools.
SILENT_TYPES = (
    *("mcp_list_tools", "mcp_approval_response", "additional_tools", "configuration_update"),  # Responses
    *("compaction", "compaction_trigger", "reasoning_deadline", "current_time_reminder"),
    *("mcp_tool_listing", "fallback", "container_upload"),  # Anthropic
    *("step-start", "source", "source-url", "source-document", "tool-approval-response"),  # The AI SDK
    *("instruction", "instruction-delta", "instruction-baseline", "retry-feedback"),  # Pydantic AI
    *(
        "tool-availability-delta",
        "capability-load-delta",
        "model-settings-delta",
        "capability",
        "cache-point",
    ),
)
_TEXT_TYPES = (
    *("", "text", "input_text", "output_text", "refusal"),
    *("text-content", "structured-content", "user-prompt"),
)
_MEDIA_TYPES = (
    *("image", "image_url", "input_image", "audio", "input_audio", "video", "file", "input_file", "document"),
    *("binary", "image-url", "audio-url", "video-url", "document-url", "blob", "uri"),
)
_MEDIA_FIELDS = ("inline_data", "inlineData", "file_data", "fileData", "image", "document")
# Bedrock, Gemini and the AI SDK put a call or a result under a key that says which it is.
_CALL_KEYS = ("toolUse", "functionCall", "function_call", "toolCall", "tool_call", "toolInvocation")
_MARKER_KEYS = ("thought_signature", "thoughtSignature", "cachePoint")
_RESULT_KEYS = ("toolResult", "functionResponse", "function_response", "toolResponse", "tool_response")
_OF_A_CALL = {*parts.ARGUMENT_FIELDS, *parts.OUTPUT_FIELDS, "function", "custom", "server_tool_call"}
_OF_AN_AGENT = {*parts.CALL_FIELDS, "messages"}


def is_block(fields: Mapping[str, Any]) -> bool:
    """Whether it is a block that stands in a list of messages, as the items of the Responses API do."""
    if fields.get("role") is not None and kind_of(fields) != "additional_tools":
        return False
    if kind_of(fields) == "function" and "content" in fields:  # LangChain's FunctionMessage.
        return False
    return (
        parts.is_call(fields) or parts.is_result(fields) or kind_of(fields) in (*THOUGHT_TYPES, *SILENT_TYPES)
    )


class Content:
    """The messages that one message's content makes. Text that follows a tool's result opens a new one."""

    def __init__(self, speaker: Speaker, content: Any = None) -> None:
        self.messages: list[Message] = []
        self.thoughts: list[str] = []
        self.denied: list[Message] = []  # The results which say that their tool was not run.
        self.awaited: list[str] = []  # The ids of calls that wait for a person's approval.
        self.unread: list[tuple[str, Any]] = []
        self._speaker = speaker
        self.add(content)

    def add(self, content: Any) -> None:
        for block in content if isinstance(content, list | tuple) else [] if content is None else [content]:
            block = fields_of(block)
            if isinstance(block, str):
                self._open()["content"] += block
            elif isinstance(block, Mapping):
                self._add_block(fields_of(block["root"]) if block.keys() == {"root"} else block)
            else:
                raise Unreadable.of(block)

    def add_call(self, given: Any) -> None:
        """Some formats give the result in the same object as the call."""
        call, fields = parts.call_in(given), fields_of(given)
        self._open().setdefault("tool_calls", []).append(call)
        if (
            kind_of(fields).removesuffix("_call") != call["function"]["name"]
        ):  # A hosted tool's are arguments.
            nested = (each for each in fields.items() if isinstance(each[1], Mapping | list))
            self.unread += [each for each in nested if each[0] not in _OF_A_CALL]
        output = first_of(fields, *parts.OUTPUT_FIELDS)
        if output is not None and kind_of(fields) not in ("invalid_tool_call", "image_generation_call"):
            self.add_result({"result": output, "id": call["id"], "name": call["function"]["name"]})

    def add_result(self, fields: Any) -> None:
        if not isinstance(fields := fields_of(fields), Mapping):
            raise Unreadable.of(fields)
        self.messages.append(parts.result_in(fields))
        output = first_of(fields, *parts.OUTPUT_FIELDS, "response", "content")
        if isinstance(output, Mapping) and (
            output.get("role") == "assistant" or output.keys() & _OF_AN_AGENT
        ):
            self.unread.append(("output", output))  # The tool may be an agent, with calls of its own.
        if parts.held_back(fields):
            self.denied.append(self.messages[-1])

    def _open(self) -> Message:
        if not self.messages or self.messages[-1]["role"] != self._speaker:
            self.messages.append(Message(role=self._speaker, content=""))
        return self.messages[-1]

    def _add_block(self, block: Mapping[str, Any]) -> None:
        kind, text = kind_of(block), first_of(block, "text", "refusal", "content")
        if kind in SILENT_TYPES and isinstance(block.get("text"), str):  # An app's own type of that name.
            kind = "text"
        if kind in SILENT_TYPES or (kind == "retry-prompt" and not block.get("tool_name")):
            return
        if kind == "tool-approval-request":
            self.awaited.append(str(first_of(block.get("toolCall") or block, *parts.ID_FIELDS)))
        elif parts.is_call(block):
            self.add_call(block)
        elif parts.is_result(block):
            self.add_result(block)
        elif kind == "system-prompt":
            self.messages.append(Message(role="system", content=as_text(text)))
        elif kind == "non_standard":  # LangChain's wrapper for a block that only one provider has.
            self.add(block.get("value"))
        elif kind in THOUGHT_TYPES or block.get("reasoningContent"):
            self.thoughts.append(_thought_in(block))
        elif kind.partition("-")[0] in ("data", "") and block.get("data") is not None:
            self._add_data(block)
        else:
            self._add_by_keys(block, text if kind in _TEXT_TYPES else None)

    def _add_by_keys(self, block: Mapping[str, Any], text: Any) -> None:
        """A part of Gemini's has a field for each kind of content, and more than one may be set."""
        call, result = first_of(block, *_CALL_KEYS), first_of(block, *_RESULT_KEYS)
        code = first_of(block, "executable_code", "executableCode")
        printed = first_of(block, "code_execution_result", "codeExecutionResult")
        if text is not None and block.get("thought"):
            self.thoughts.append(as_text(text))
        elif text is not None:
            self.add(text)
        if call:
            self.add_call(call)
        if code:
            self.add_call({"name": "code_execution", "args": code})
        if result or printed:
            self.add_result(result or {"name": "code_execution", "result": printed})
        if kind_of(block) in _MEDIA_TYPES or first_of(block, *_MEDIA_FIELDS):
            if self._speaker == "assistant":
                raise Unreadable.of(block)
            # A judge cannot see what a customer attached, but is told that there was something.
            self.add(f" [{kind_of(block) or 'file'}] ")
        elif text is None and not (call or code or result or printed or first_of(block, *_MARKER_KEYS)):
            raise Unreadable.of(block)
        self.unread += [each for each in block.items() if each[0] not in (*_CALL_KEYS, *_RESULT_KEYS, "text")]

    def _add_data(self, block: Mapping[str, Any]) -> None:
        """A2A and the AI SDK have parts of plain data, which an app may show. ADK marks its calls."""
        marked = (block.get("metadata") or {}).get("adk_type")
        if marked == "function_call":
            self.add_call(block["data"])
        elif marked == "function_response":
            self.add_result(block["data"])
        else:
            self.unread.append((kind_of(block) or "data", block["data"]))
            self.add(f"\n{as_text(block['data'])}\n")


def _thought_in(block: Mapping[str, Any]) -> str:
    thought = first_of(block, "thinking", "text", *THOUGHT_TYPES, "content") or block.get("summary") or ""
    if isinstance(thought, list):
        return "\n".join(as_text(e if isinstance(e, str) else fields_of(e).get("text", "")) for e in thought)
    return as_text(thought)
