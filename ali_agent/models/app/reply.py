"""Finds all that an HTTP application said and did in its response, whether whole or streamed."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ali_agent.errors import ModelError
from ali_agent.models import parts
from ali_agent.models.blocks import is_block
from ali_agent.models.endings import stop_in
from ali_agent.models.faults import Outage, TransientFault, excerpt
from ali_agent.models.http import Answer
from ali_agent.models.json_data import parse_json
from ali_agent.models.parts import Unreadable
from ali_agent.models.reading import Turn
from ali_agent.models.service_errors import failure_in, from_failure
from ali_agent.models.shapes import describes_itself
from ali_agent.models.streams import events_in, is_openai_chunk, is_stream, joined, joined_text
from ali_agent.models.types import Message, Reply

_STEP = re.compile(r"[^.\[\]$]+")  # One name or index of a path such as `$.answers[0].text`.
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
_ABOUT_TOOLS = re.compile("tool|function.call", re.I)
_ABOUT_THOUGHTS = re.compile("reasoning|thinking", re.I)


class NoText(Outage):
    """A response has nothing at the path that the config gives."""


class ReplyReader:
    """Takes the config's paths to the reply's text, to its tool calls and to the session's id."""

    def __init__(self, text: str, calls: str | None, session: str | None) -> None:
        self._text, self._calls, self._session = text, calls, session

    def read(self, answer: Answer, asked: Sequence[Message]) -> tuple[Reply, Any]:
        """The reply, and the session's id if the response gives one."""
        turn = Turn()
        try:
            if is_stream(answer.text, answer.media_type):
                answer.raise_for_status()
                bodies = events_in(answer.text, answer.media_type)
                self._add_stream(turn, bodies)
            else:
                bodies = [answer.body()]
                self._add_body(turn, bodies[0], asked)
            reply = turn.reply(asked)
        except _MALFORMED as error:
            raise TransientFault(f"The reply is malformed: {excerpt(str(error))}") from None
        ids = [id for body in bodies for id in _follow(body, self._session)[0] if id is not None]
        return reply, ids[-1] if ids else None

    def salvage(self, text: str, asked: Sequence[Message]) -> Reply | None:
        """The calls and results that can still be read in a response that failed or broke off."""
        values = []
        for piece in [text, *(line.removeprefix("data:") for line in text.splitlines() if line != text)]:
            with suppress(ValueError, ModelError):
                values.append(parse_json(piece))
        turn = Turn()
        with suppress(*_MALFORMED, ModelError):
            turn.add(joined([value for value in values if is_openai_chunk(value)]))
        for value in values:
            if isinstance(value, dict) and not is_openai_chunk(value):
                with suppress(*_MALFORMED, ModelError):
                    if is_block(value):
                        turn.add(value)
                    else:
                        turn.add(value.get("messages") or [], asked)
                        self._add_calls(turn, value, _follow(value, self._text)[1] or [value])
        turn.unread = []
        with suppress(ModelError):
            if parts.calls_of(turn.messages):
                return turn.reply(asked)
        return None

    def _add_body(self, turn: Turn, body: Any, asked: Sequence[Message]) -> None:
        found, around = _follow(body, self._text)
        _raise_failures([*around, *found])
        # The path may lead into a message or a history, the rest of which the user is shown too.
        whole = next((each for each in [*around, *found] if describes_itself(each)), None)
        if whole is not None:
            turn.add(whole, asked)
        self._add_calls(turn, body, around)
        said = turn.said()
        for value in found:
            if isinstance(value, str):
                if value not in said or not turn.messages:
                    turn.add(value)
            elif value is not None and not describes_itself(value):
                raise self._no_text(body)
        acted = any(message.get("tool_calls") for message in turn.messages)
        if not (
            said or acted or turn.paused or turn.stop != "stop" or any(isinstance(v, str) for v in found)
        ):
            raise TransientFault("The reply has no content.") if found else self._no_text(body)

    def _add_stream(self, turn: Turn, events: list[Any]) -> None:
        if chunks := [event for event in events if is_openai_chunk(event)]:
            turn.add(joined(chunks))
            events = [event for event in events if not is_openai_chunk(event)]
        pieces: list[str] = []
        for event in events:
            found, around = ([event], []) if isinstance(event, str) else _follow(event, self._text)
            _raise_failures(around)
            acts = Turn()
            self._add_calls(acts, event, around)
            if not acts.messages and _ABOUT_TOOLS.search(_kinds(event)):
                acts = Turn()
                acts.add(_whole_tool_event(event))
            elif _ABOUT_THOUGHTS.search(_kinds(event)):
                continue
            elif any(not isinstance(value, str | None) for value in found) and (self._text or not chunks):
                raise self._no_text(event)
            else:
                pieces += [value for value in found if isinstance(value, str)]
            turn.unread += acts.unread
            if acts.messages:
                turn.add(joined_text(pieces))
                turn.messages += acts.messages
                pieces = []
            if isinstance(event, dict):
                turn.stop = stop_in(event) or turn.stop
        if not pieces and not turn.messages:
            raise self._no_text(events[:3]) if events else TransientFault("The stream holds no reply.")
        turn.add(joined_text(pieces))

    def _add_calls(self, turn: Turn, body: Any, around: list[Any]) -> None:
        tables = [each for each in around if isinstance(each, dict)]
        seen = set(map(id, tables))
        for fields in tables:  # It grows by the tables within, such as a `metadata` that lists the calls.
            turn.add_calls(fields)
            inner = (each for name, each in fields.items() if name not in parts.CALL_FIELDS)
            tables += [each for each in inner if isinstance(each, dict) and id(each) not in seen]
        for calls in _follow(body, self._calls)[0]:
            turn.add_calls({"tool_calls": calls})

    def _no_text(self, body: Any) -> NoText:
        return NoText(f"There is no text at reply = {self._text!r} in {excerpt(json.dumps(body))}")


def _follow(body: Any, path: str | None) -> tuple[list[Any], list[Any]]:
    """The values at `path`, and the containers on the way to them. A `*` takes every item of a list."""
    found, around = [] if path is None else [body], []
    for step in _STEP.findall(path or ""):
        around += found
        found = [inner for value in found for inner in _step(value, step)]
    return found, around


def _step(value: Any, step: str) -> list[Any]:
    if isinstance(value, dict):
        return [value[step]] if step in value else []
    if not isinstance(value, list):
        return []
    try:
        return value if step == "*" else [value[int(step)]]
    except (IndexError, ValueError):
        return []


def _raise_failures(containers: list[Any]) -> None:
    for fields in containers:
        if isinstance(fields, dict) and (failure := failure_in(fields)):
            raise from_failure(failure, {})


def _kinds(event: Any) -> str:
    """All that tells what an event is: its name, its type, the type of what it carries, a tool's name."""
    if not isinstance(event, dict):
        return ""
    kinds = [event.get("event"), *(e.get("type") for e in [event, *event.values()] if isinstance(e, dict))]
    kinds += [name for name in ("tool", "tool_name", "toolName") if event.get(name)]
    return " ".join(kind for kind in kinds if isinstance(kind, str))


def _whole_tool_event(event: dict[str, Any]) -> dict[str, Any]:
    """A call or a result that one event holds whole. One that comes in pieces cannot be read."""
    whole = {**event, "type": event.get("type") or event.get("event")}
    if not (parts.is_call(whole) or parts.is_result(whole)):
        raise Unreadable.of(event)
    return whole
