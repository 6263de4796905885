"""The messages of a conversation, and the tool calls in them."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict


class ToolCall(TypedDict):
    name: str
    arguments: dict[str, Any]


class Function(TypedDict):
    name: str
    arguments: str  # JSON text, as the model wrote it.


class MessageToolCall(TypedDict):
    id: str
    type: Literal["function"]
    function: Function
    ran: NotRequired[bool]  # False where the call was paused, rejected or stopped before it ran.
    stopped_by: NotRequired[Literal["guard", "fault"]]  # A guard refused it, or we made the tool fail.


class Message(TypedDict):
    """One message of a conversation, in OpenAI's format."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    tool_calls: NotRequired[list[MessageToolCall]]  # On an assistant's message.
    tool_call_id: NotRequired[str]  # On a tool's message: the call whose result this is.
    name: NotRequired[str]  # On a tool's message: the tool.
    # On an assistant's message: what its provider needs back, such as a thought signature. It is not shown.
    provider_data: NotRequired[str]
