"""Our messages: as a model or an application is sent them, and as they add up to a reply."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ali_agent.models.json_data import parse_json
from ali_agent.models.types import Message, Reply
from ali_agent.state import MessageToolCall, ToolCall


def tool_call(id: str, name: str, arguments: Any) -> MessageToolCall:
    """`arguments` is data, or the text that the model wrote, which need not be JSON."""
    text = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False, default=str)
    return {"id": id, "type": "function", "function": {"name": name, "arguments": text}}


def arguments_of(call: MessageToolCall) -> dict[str, Any]:
    """A call whose arguments are no JSON object was still made, so they are kept as text."""
    text = call["function"]["arguments"]
    try:
        arguments = parse_json(text or "{}")
    except ValueError:
        arguments = None
    return arguments if isinstance(arguments, dict) else {"text": text}


def plain_call(call: MessageToolCall) -> ToolCall:
    """A message's call as a name and decoded arguments."""
    return ToolCall(name=call["function"]["name"], arguments=arguments_of(call))


def reply_from(turn: Sequence[Message], **fields: Any) -> Reply:
    """The reply that these assistant and tool messages make. `fields` are its other fields."""
    spoken = [message for message in turn if message["role"] == "assistant"]
    calls = [call for message in spoken for call in message.get("tool_calls", [])]
    plain = len(turn) == len(spoken) <= 1 and not calls and not any("provider_data" in each for each in turn)
    return Reply(
        text="\n\n".join(message["content"] for message in spoken if message["content"]),
        tool_calls=[plain_call(call) for call in calls if call.get("ran", True)],
        messages=[] if plain else list(turn),
        **fields,
    )


def as_sent(messages: Sequence[Message]) -> list[dict[str, Any]]:
    """Copies in OpenAI's format, less our own fields. Servers reject arguments that are no JSON."""
    copies: list[dict[str, Any]] = [dict(message) for message in messages]
    for copy in copies:
        copy.pop("provider_data", None)
        if calls := copy.pop("tool_calls", None):
            copy["tool_calls"] = [tool_call(c["id"], c["function"]["name"], arguments_of(c)) for c in calls]
    return copies


def as_prompt(messages: Sequence[Message]) -> str:
    """A conversation as one string, for what takes no more. The system prompt comes first."""
    if not any(message["role"] == "assistant" for message in messages):
        return "\n\n".join(message["content"] for message in messages)
    lines = []
    for message in messages:
        calls = [call["function"] for call in message.get("tool_calls", [])]
        if message["content"] or not calls:
            lines.append(f"{message['role'].title()}: {message['content']}")
        lines += [f"Assistant calls {call['name']}({call['arguments']})" for call in calls]
    return "\n\n".join(lines)


def has_replied(messages: Sequence[Message]) -> bool:
    """Whether the conversation is past its first turn. A greeting before the user speaks does not count."""
    roles = [message["role"] for message in messages]
    return "user" in roles and "assistant" in roles[roles.index("user") :]


def earlier_and_newest(messages: Sequence[Message]) -> tuple[Sequence[Message], Sequence[Message]]:
    """The newest are the user's last messages, or the results of the last calls."""
    start = len(messages)
    while start and messages[start - 1]["role"] == messages[-1]["role"]:
        start -= 1
    return messages[:start], messages[start:]


def first_of(fields: Mapping[str, Any], *names: str) -> Any:
    """Providers have several names for each field. This is the first of them that has a value."""
    return next((fields[name] for name in names if fields.get(name) is not None), None)
