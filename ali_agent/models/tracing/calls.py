"""The tool calls that the spans of one turn show."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from ali_agent.errors import ModelError
from ali_agent.hooks.watch import Call, as_arguments, as_text
from ali_agent.models.messages import first_of
from ali_agent.models.parts import calls_of, result_in
from ali_agent.models.reading import Turn
from ali_agent.models.tracing.spans import Span
from ali_agent.models.types import Message
from ali_agent.models.watched import as_call

# How LangGraph, Pydantic AI and ADK end the span of a tool that stopped to wait for a person, or was denied.
_HELD = ("GraphInterrupt", "ApprovalRequired", "tool call requires confirmation", "tool call is rejected")


def calls_in(spans: Iterable[Span]) -> list[Call]:
    """Each call that has a span, and each that a model asked for. Many agents trace only their models."""
    ordered = sorted(spans, key=lambda span: span.start)
    tools = {span.id: span.name for span in ordered if span.kind == "tool"}
    # Two libraries may each record the same call, one inside the other.
    calls = [_call(s) for s in ordered if s.kind == "tool" and tools.get(s.parent or "") != s.name]
    unpaired = calls.copy()
    models = [span for span in ordered if span.kind == "model"]
    wrappers = {span.parent for span in models if span.output}
    for span in (span for span in models if span.id not in wrappers):
        for asked in map(as_call, calls_of(_messages(span.output))):
            if same := asked.take_from(unpaired) or _named(asked.name, unpaired):
                same.id, same.arguments = asked.id or same.id, asked.arguments
                continue
            later = [each for each in models if each.start > span.start and each.parent != span.id]
            # Where tools have spans, a call with none that ends the turn is waiting for a person.
            asked.ran = bool(later) or not any(each.is_agent for each in ordered)
            results = (message for each in later for message in _messages(each.input))
            asked.result = next((m["content"] for m in results if m.get("tool_call_id") == asked.id), None)
            calls.append(asked)
    return calls


def _call(span: Span) -> Call:
    output = span.output
    if isinstance(output, dict) and output.get("type") == "tool":  # One of LangChain's messages.
        output = result_in(output.get("data", output))["content"]
    result = None if output is None and not span.error else span.error or as_text(output)
    held = any(mark in (result or "") for mark in _HELD)
    arguments = None if span.input is None else as_arguments(span.input)
    id = span.call_id or span.id
    return Call(id, span.name, arguments, not held, None if held else result, witnessed=True)


def _named(name: str, calls: list[Call]) -> Call | None:
    """A tool's span may spell the arguments in a way of its own."""
    return Call("", name, None).take_from(calls)


def _messages(value: Any) -> list[Message]:
    turn = Turn()
    if isinstance(value, dict):
        value = first_of(value, "contents", "messages") or value
    for each in value if isinstance(value, list) else [value] if value else []:
        with suppress(ModelError, AttributeError, LookupError, TypeError, ValueError):
            turn.add(each)
    return turn.messages
