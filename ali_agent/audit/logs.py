"""Reads recorded conversations, in the shapes that OpenAI's API, LangChain and other providers give them."""

from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from ali_agent.conversations.json_file import read_entries
from ali_agent.errors import InputError, ModelError
from ali_agent.models import read_messages
from ali_agent.state import Message
from ali_agent.text import printable, shorten

__all__ = ["Recorded", "read_logs"]

_MOST_BYTES = 250_000_000
_MESSAGES = (
    "messages",
    "traj",
    "trajectory",
    "conversation",
    "conversations",
    "transcript",
    "history",
    "chat_history",
)
_WRAPPERS = ("conversations", "simulations", "threads", "data", "results")  # Keys of a list of conversations.
_INSIDE = ("values", "outputs", "output")  # Where LangGraph's threads and LangSmith's runs keep their state.
_IDS = ("id", "conversation_id", "thread_id", "session_id")
_ROLES = (
    "user",
    "human",
    "assistant",
    "ai",
    "AIMessageChunk",
    "model",
    "tool",
    "function",
    "system",
    "developer",
)
_ITEMS = ("function_call", "function_call_output", "reasoning")  # The Responses API lists these as messages.
_BODIES = {"content", "parts", "tool_calls", "function_call", "refusal"}
_MEDIA = ("image", "image_url", "input_image", "input_audio", "audio", "file", "input_file", "document")


class Recorded(TypedDict):
    id: str
    transcript: list[Message]  # A message keeps the index that it has in the file.


class _Malformed(Exception):
    """The message says what is wrong. The reader adds where."""


def read_logs(path: Path) -> list[Recorded]:
    """A conversation with no id of its own gets its number in the file, from 1."""
    entries = list(read_entries(path, _WRAPPERS, _MOST_BYTES))
    if entries and all(_is_message(value) for _, value in entries):  # The file is one conversation.
        entries = [(entries[0][0], [value for _, value in entries])]
    found: dict[str, Recorded] = {}
    for number, (line, value) in enumerate(entries, 1):
        try:
            transcript = _transcript(value)
        except _Malformed as problem:
            raise InputError(f"{path}, line {line} (conversation {number}): {problem}") from None
        own = next(
            (value[key] for key in _IDS if isinstance(value, dict) and value.get(key) is not None), number
        )
        id = shorten(str(own), 200)
        while id in found:
            id += f"-{number}"
        found[id] = Recorded(id=id, transcript=transcript)
    if not found:
        raise InputError(f"{path} holds no conversation.")
    return list(found.values())


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and _messages_in(value) is None and _role_of(_fields(value)) is not None


def _messages_in(value: Any) -> list[Any] | None:
    if isinstance(value, list):
        return value
    holders = [value, *(value.get(key) for key in _INSIDE)] if isinstance(value, dict) else []
    lists = (holder.get(key) for holder in holders if isinstance(holder, dict) for key in _MESSAGES)
    return next((messages for messages in lists if isinstance(messages, list)), None)


def _transcript(value: Any) -> list[Message]:
    if not (messages := _messages_in(value)):
        raise _Malformed("it has no messages. Give a list of them, alone or under `messages`.")
    checked = [_checked(message, index) for index, message in enumerate(messages)]
    return [_printable(message) for message in read_messages(checked)]


def _fields(value: dict[str, Any]) -> dict[str, Any]:
    """LangChain's `messages_to_dict` puts the fields under `data`, and its `dumpd` under `kwargs`."""
    inner = value.get("kwargs") or value.get("data")
    return {"type": value.get("type"), **inner} if isinstance(inner, dict) and "content" in inner else value


def _role_of(fields: dict[str, Any]) -> str | None:
    role = str(fields.get("role") or fields.get("type"))
    return next((known for known in (*_ROLES, *_ITEMS) if known.lower() == role.lower()), None)


def _checked(value: Any, index: int) -> dict[str, Any]:
    """A reply from a live target may be bare text. In a log, a message that names no speaker is a mistake."""
    if not isinstance(value, dict):
        raise _Malformed(f"message {index} is not an object.")
    fields = _fields(value)
    if (role := _role_of(fields)) is None:
        raise _Malformed(f"message {index} has no known role. Give user, assistant, tool or system.")
    if role in _ROLES:
        if not _BODIES & fields.keys():
            raise _Malformed(f"message {index} has no content.")
        fields = {**fields, "role": role}
    if role in ("user", "human") and isinstance(fields.get("content"), list):
        fields["content"] = [_as_words(part) for part in fields["content"]]
    try:
        read_messages([fields])
    except (ModelError, TypeError, AttributeError, RecursionError) as error:
        raise _Malformed(f"message {index} is malformed. {shorten(str(error), 200)}") from None
    return fields


def _as_words(part: Any) -> Any:
    """A judge cannot see what a customer attached, but is told that there was something."""
    return f" [{part['type']}] " if isinstance(part, dict) and part.get("type") in _MEDIA else part


def _printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _printable(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_printable(each) for each in value]
    return printable(value) if isinstance(value, str) else value
