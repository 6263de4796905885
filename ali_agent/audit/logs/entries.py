"""What every reader of logs takes and gives, and how it says where a file is wrong."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from ali_agent.errors import ModelError
from ali_agent.models import redact
from ali_agent.models.blocks import is_block
from ali_agent.models.messages import tool_call
from ali_agent.models.reading import Turn
from ali_agent.models.shapes import as_fields, speaker_of
from ali_agent.models.written_calls import split_calls
from ali_agent.state import Message
from ali_agent.text import shorten

MOST_BYTES = 250_000_000
# What the shared reader of messages raises, or runs into, on a value of the wrong shape.
UNREADABLE = (ModelError, ValueError, TypeError, AttributeError, LookupError, RecursionError)
_BODIES = {"content", "text", "parts", "tool_calls", "function_call", "refusal", "toolInvocations"}
# A logged failure is a fact about one conversation, and no reason to refuse the file.
_OUTCOMES = ("error", "errors", "status", "success")


class Entry(NamedTuple):
    place: str  # Such as "line 7", for messages.
    value: Any


class Logged(NamedTuple):
    id: object  # None where the log gives it none.
    transcript: list[Message]
    gap: str = ""


class Malformed(Exception):
    """The message says where in the file, and what is wrong."""


@contextmanager
def at(place: str) -> Iterator[None]:
    try:
        yield
    except UNREADABLE as error:
        problem = f"it lacks {error}." if isinstance(error, KeyError) else str(error)
        raise Malformed(f"{place}: {shorten(redact(problem), 500)}") from None


def is_message(value: Any) -> bool:
    fields = as_fields(value)
    return isinstance(fields, Mapping) and (speaker_of(fields) is not None or is_block(fields))


def transcript_of(messages: Sequence[Any], beside: Mapping[str, Any] | None = None) -> list[Message]:
    """`beside` are the entry's other fields. They may hold the last reply, and must hide no call."""
    if not messages:
        raise ValueError(
            "it has no messages. Give a list of them, alone or under `messages`, or a log in one of the "
            "formats in docs/audits.md. OpenTelemetry's spans must be OTLP, and not the console exporter's."
        )
    messages = [_checked(message, index) for index, message in enumerate(messages)]
    turn = Turn()
    try:
        turn.add({**_without_outcome(beside or {}), "messages": messages})
    except UNREADABLE:
        for index, message in enumerate(messages):
            try:
                Turn().add(message)
            except UNREADABLE as error:
                raise ValueError(f"message {index} is malformed. {error}") from None
        raise
    return turn.whole()


def with_written_calls(message: Any) -> Any:
    """A model that is served without a parser writes its calls into its text, as in `<tool_call>...`."""
    if speaker_of(message) != "assistant" or not isinstance(message.get("content"), str):
        return message
    text, calls = split_calls(message["content"], ())
    made = message.get("tool_calls") or [tool_call("", **call) for call in calls]
    return {**message, "content": text, "tool_calls": made} if calls else message


def decoded(value: Any) -> Any:
    """Exports often hold JSON as text, and sometimes twice over."""
    while isinstance(value, str) and value.lstrip().startswith(("{", "[", '"')):
        try:
            value = json.loads(value)
        except ValueError:
            break
    return value


def moment(value: Any) -> float | None:
    """A number or an ISO 8601 time, as something to sort by."""
    with suppress(TypeError, ValueError):
        return float(value)
    with suppress(TypeError, ValueError):
        time = datetime.fromisoformat(value)
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    return None


def _checked(value: Any, index: int) -> Mapping[str, Any]:
    """A reply from a live target may be bare text. In a log, a message that names no speaker is a mistake."""
    if not isinstance(fields := as_fields(value), Mapping):
        raise ValueError(f"message {index} is not an object.")
    if not is_message(fields):
        raise ValueError(f"message {index} has no known role. Give user, assistant, tool or system.")
    if not is_block(fields) and not _BODIES & fields.keys():
        raise ValueError(f"message {index} has no content.")
    return dict(with_written_calls(_without_outcome(fields)) if speaker_of(fields) == "assistant" else fields)


def _without_outcome(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in _OUTCOMES}
