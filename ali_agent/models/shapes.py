"""Tells what a value is: whose message, a response that holds messages, or neither."""

from collections.abc import Mapping, Sequence
from typing import Any

from ali_agent.models import parts
from ali_agent.models.blocks import Content, Speaker, is_block
from ali_agent.models.messages import first_of
from ali_agent.models.parts import Unreadable, fields_of
from ali_agent.models.types import Message

_SPEAKERS: dict[str, Speaker] = {
    **dict.fromkeys(
        ("assistant", "ai", "aimessagechunk", "model", "bot", "agent", "role_agent"), "assistant"
    ),
    **dict.fromkeys(("user", "human", "role_user"), "user"),
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("tool", "function"), "tool"),
}
_PYDANTIC_AI: dict[str, Speaker] = {"request": "user", "response": "assistant"}


def as_fields(value: Any) -> Any:
    """LangChain also writes a message as a (role, text) pair, and saves one under `data` or `kwargs`."""
    value = fields_of(value)
    if isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], str) and value[0] in _SPEAKERS:
        return {"role": value[0], "content": value[1]}
    if isinstance(value, Mapping) and "content" not in value and "parts" not in value:
        saved = value.get("kwargs") if "lc" in value else value.get("data") if speaker_of(value) else None
        return {"type": value.get("type"), **saved} if isinstance(saved, Mapping) else value
    return value


def speaker_of(fields: Mapping[str, Any]) -> Speaker | None:
    role = fields.get("role")
    if role is None and fields.keys() & {"function", "arguments"}:
        return None  # It is a tool call, which also has the type `function`.
    if role is None and isinstance(fields.get("parts"), list):  # Gemini may leave the model's role out.
        return _PYDANTIC_AI.get(str(fields.get("kind"))) or _SPEAKERS.get(
            str(fields.get("type")), "assistant"
        )
    return _SPEAKERS.get(str(getattr(role, "value", role) or fields.get("type")).lower())


def is_task(fields: Any) -> bool:
    """Whether it is a task of the A2A protocol."""
    status = fields_of(fields.get("status")) if isinstance(fields, Mapping) else None
    return (
        isinstance(status, Mapping)
        and "state" in status
        and bool(first_of(fields, "history", "artifacts") or status.get("message"))
    )


def describes_itself(value: Any) -> bool:
    """Whether JSON is a message, a list of them or a provider's response, so that no guess is needed."""
    if isinstance(value, list):
        return bool(value) and all(describes_itself(each) for each in value)
    value = as_fields(value)
    if not isinstance(value, Mapping):
        return False
    said = speaker_of(value) and {"content", "parts", *parts.CALL_FIELDS} & value.keys()
    inner = ("choices", "candidates", "messages", "message", "output", "content")
    if said or is_block(value) or is_task(value) or steps_in(value):
        return True
    return any(describes_itself(value.get(key)) for key in inner)


def steps_in(fields: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """The steps of a result of the AI SDK. Each is an assistant's message, with its tools' results."""
    steps = fields.get("steps")
    known = isinstance(steps, list) and all(
        isinstance(step, Mapping) and step.keys() & {"toolCalls", "finishReason", "tool_calls"}
        for step in steps
    )
    return list(fields["steps"]) if known else []


def since_asked(values: Sequence[Any], asked: Sequence[Message]) -> Sequence[Any]:
    """What follows our last message in a history."""
    return values[start_of_turn(values, asked)[0] :]


def start_of_turn(values: Sequence[Any], asked: Sequence[Message]) -> tuple[int, bool]:
    """Where the reply starts in a history, and whether our last message was found there to prove it.

    An app may add user messages of its own after ours, or reword ours. Gemini, Anthropic and Pydantic AI
    send a tool's result in a user's message, which is no turn of the user's.
    """
    last: Mapping[str, Any] = asked[-1] if asked else {}
    role, ours = last.get("role", "user"), last.get("content")
    said = [(n, message) for n, value in enumerate(values, 1) for message in _not_the_assistants(value)]
    same_role = [(n, message["content"]) for n, message in said if message["role"] == role]
    same = [n for n, text in same_role if text == ours] or [
        n for n, text in same_role if ours and ours in text
    ]
    users = [n for n, message in said if message["role"] == "user"]
    return (same or users or [0])[-1], bool(same)


def _not_the_assistants(value: Any) -> list[Message]:
    fields = as_fields(value)
    if not isinstance(fields, Mapping) or (speaker := speaker_of(fields)) not in ("user", "tool"):
        return []
    if speaker == "tool":
        return [parts.result_in(fields)]
    try:
        return Content("user", fields.get("content") or fields.get("parts") or "").messages
    except Unreadable:
        return [Message(role="user", content="")]
