"""Joins a streamed reply: server-sent events, lines of JSON, or the pieces that a generator yields."""

import re
from collections.abc import Mapping, Sequence
from itertools import groupby, pairwise
from typing import Any

import httpx
from httpx_sse import EventSource

from ali_agent.models.faults import TransientFault, excerpt
from ali_agent.models.json_data import parse_json
from ali_agent.models.parts import Unreadable, fields_of
from ali_agent.models.service_errors import failure_in, from_failure

_EVENTS = "text/event-stream"
_JSON_LINES = ("application/x-ndjson", "application/jsonl", "application/x-jsonlines")
# A line that is not a field, a comment or blank.
_STRAY_LINE = re.compile(r"^(?!(data|event|id|retry|):|data\r?$|\r?$).+", re.M)
# The names under which servers send pieces of the reply, and those of events that carry none.
_SPEECH = ("message", "token", "delta", "chunk", "data", "text", "content")
_SIGNALS = ("ping", "heartbeat", "keepalive", "start", "open", "metadata", "usage", "done", "end", "close")


def is_stream(text: str, media_type: str) -> bool:
    """Some servers send events under another content type."""
    unlabelled = text.startswith(("data:", "event:")) and not _STRAY_LINE.search(text)
    return unlabelled or media_type in (_EVENTS, *_JSON_LINES)


def events_in(text: str, media_type: str) -> list[Any]:
    """The data of each event: all JSON, or all text. An event that reports an error raises its fault."""
    if media_type not in _JSON_LINES:
        if stray := _STRAY_LINE.search(text):
            raise Unreadable(f"The stream has a line that belongs to no event: {excerpt(stray[0])}")
        # The blank lines end a last event that the server left open.
        stream = httpx.Response(200, headers={"content-type": _EVENTS}, text=f"{text}\n\n")
        named = [(event.event, event.data) for event in EventSource(stream).iter_sse()]
    else:
        named = [("message", line) for line in text.split("\n") if line.strip()]
    events: list[tuple[str, str, Any]] = []
    for name, data in named:
        try:
            value = parse_json(data)
        except ValueError:
            value = None
        if "error" in name.lower() or data.lstrip().startswith("[ERROR]"):
            raise from_failure(value.get("error") or value if isinstance(value, dict) else data, {})
        if isinstance(value, dict) and (failure := failure_in(value)):
            raise from_failure(failure, {})
        if data and data.strip() != "[DONE]":
            events.append((name, data, value))
    values = _decoded(events)
    chunks = [choice for value in values if is_openai_chunk(value) for choice in value["choices"]]
    if chunks and "[DONE]" not in text[-100:] and not any(choice.get("finish_reason") for choice in chunks):
        raise TransientFault("The stream ended before the reply did.")
    return values


def _decoded(events: list[tuple[str, str, Any]]) -> list[Any]:
    said = [(data, value) for name, data, value in events if name in _SPEECH]
    if any(isinstance(value, dict) for _, _, value in events) and not _are_words(said):
        if broken := next((data for data, value in said if value is None), None):
            raise TransientFault(f"The stream holds a broken event: {excerpt(broken)}")
        return [{"event": name, **value} if isinstance(value, dict) else value for name, _, value in events]
    if unknown := next((name for name, _, _ in events if name not in (*_SPEECH, *_SIGNALS)), None):
        raise Unreadable(f"The stream has `{excerpt(unknown)}` events, which cannot be read.")
    quoted = all(isinstance(value, str) for _, value in said)
    return [value if quoted else data for data, value in said]


def _are_words(said: list[tuple[str, Any]]) -> bool:
    return bool(said) and not any(isinstance(value, dict) for _, value in said)


def joined(pieces: Sequence[Any]) -> list[Any]:
    """Each run of text, of LangChain's chunks or of OpenAI's as one whole. Other pieces stay as they are."""
    wholes: list[Any] = []
    for kind, run in groupby(pieces, _kind):
        first, *rest = run
        if kind == "text":
            wholes.append(joined_text([first, *rest]))
        elif kind == "langchain":
            wholes.append(first + rest if rest else first)
        elif kind == "openai":
            wholes.append(_completion([first, *rest]))
        else:
            wholes += [first, *rest]
    return wholes or [""]


def joined_text(pieces: Sequence[str]) -> str:
    """Some streams send the whole text so far each time, and some end by repeating it."""
    pieces = [piece for piece in pieces if piece]
    if len(pieces) > 2:
        growing = all(later.startswith(earlier) for earlier, later in pairwise(pieces))
        if (growing and pieces[0] != pieces[-1]) or "".join(pieces[:-1]) == pieces[-1]:
            return pieces[-1]
    return "".join(pieces)


def is_openai_chunk(piece: Any) -> bool:
    fields = fields_of(piece)
    choices = fields.get("choices") if isinstance(fields, Mapping) else None
    return isinstance(choices, list) and all(
        isinstance(choice, Mapping) and "delta" in choice for choice in map(fields_of, choices)
    )


def _kind(piece: Any) -> str:
    if isinstance(piece, str):
        return "text"
    if getattr(piece, "type", None) == "AIMessageChunk":
        return "langchain"
    return "openai" if is_openai_chunk(piece) else "whole"


def _completion(chunks: Sequence[Any]) -> dict[str, Any]:
    texts: dict[str, list[str]] = {"content": [], "refusal": [], "reasoning_content": []}
    calls: dict[Any, dict[str, list[str]]] = {}
    message: dict[str, Any] = {"role": "assistant"}
    for chunk in (each if isinstance(each, Mapping) else each.model_dump() for each in chunks):
        message["usage"] = chunk.get("usage") or message.get("usage")
        for choice in chunk["choices"][:1]:
            message["finish_reason"] = choice.get("finish_reason") or message.get("finish_reason")
            delta = choice["delta"] or {}
            for name, pieces in texts.items():
                pieces.append(delta.get(name) or "")
            older = [{"function": delta["function_call"]}] if delta.get("function_call") else []
            for piece in delta.get("tool_calls") or older:
                call = calls.setdefault(piece.get("index", piece.get("id")), {})
                for name, text in {"id": piece.get("id"), **(piece.get("function") or {})}.items():
                    call.setdefault(name, []).append(text or "")
    message["tool_calls"] = [{name: "".join(each) for name, each in call.items()} for call in calls.values()]
    return message | {name: "".join(pieces) for name, pieces in texts.items()}
