"""Tells what a value is: whose message, a response that holds messages, or neither."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

from ali_agent.models import parts
from ali_agent.models.messages import first_of
from ali_agent.models.parts import fields_of
from ali_agent.models.types import Message

Speaker = Literal["system", "user", "assistant", "tool"]
_SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(("assistant", "ai", "AIMessageChunk", "model", "bot"), "assistant"),
    **dict.fromkeys(("user", "human"), "user"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
BLOCK_TYPES = (*parts.CALL_TYPES, *parts.RESULT_TYPES, *parts.THOUGHT_TYPES)


def as_fields(value: Any) -> Any:
    """LangChain also writes a message as a (role, text) pair, and saves one under `data` or `kwargs`."""
    value = fields_of(value)
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str) and value[0] in _SPEAKERS:
        return {"role": value[0], "content": value[1]}
    if isinstance(value, Mapping) and "content" not in value:
        saved = value.get("kwargs") if "lc" in value else value.get("data") if speaker_of(value) else None
        return {"type": value.get("type"), **saved} if isinstance(saved, Mapping) else value
    return value


def speaker_of(fields: Mapping[str, Any]) -> Speaker | None:
    if fields.get("role") is None and fields.keys() & {"function", "arguments"}:
        return None  # It is a tool call, which also has the type `function`.
    return _SPEAKERS.get(str(first_of(fields, "role", "type")))


def describes_itself(value: Any) -> bool:
    """Whether JSON is a message, a list of them or a provider's response, so that no guess is needed."""
    if isinstance(value, list):
        return bool(value) and all(isinstance(each, Mapping) and describes_itself(each) for each in value)
    value = as_fields(value)
    if not isinstance(value, Mapping):
        return False
    said = speaker_of(value) and {"content", "parts", *parts.CALL_FIELDS} & value.keys()
    inner = ("choices", "candidates", "messages", "message", "output", "content")
    return (
        bool(said) or value.get("type") in BLOCK_TYPES or any(describes_itself(value.get(k)) for k in inner)
    )


def since_asked(values: Sequence[Any], asked: Sequence[Message]) -> Sequence[Any]:
    """What follows our last message in a history. An app may add user messages of its own after that one."""
    fields = [as_fields(value) for value in values]
    speakers = [speaker_of(each) if isinstance(each, Mapping) else None for each in fields]
    last: Mapping[str, Any] = asked[-1] if asked else {}
    same_role = [n for n, speaker in enumerate(speakers) if speaker == last.get("role", "user")]
    same = [n for n in same_role if fields[n].get("content") == last.get("content")]
    users = [n for n, speaker in enumerate(speakers) if speaker == "user"]  # It may have reworded ours.
    return values[(same or users or [-1])[-1] + 1 :]
