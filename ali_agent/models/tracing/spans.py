"""Reads OpenTelemetry spans as the steps of an agent. It is pure, and needs no OpenTelemetry package.

It knows the GenAI semantic conventions (attributes, and the older events), OpenInference, and the attributes
of OpenLLMetry, Google ADK and the AI SDK.
"""

from base64 import b64decode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from ali_agent.models.json_data import parse_json
from ali_agent.models.messages import first_of
from ali_agent.models.parts import Unreadable

__all__ = ["Span", "span_of", "spans_in"]

_TOOL_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_CALL_ID = ("gen_ai.tool.call.id", "tool.id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "tool_arguments", "gcp.vertex.agent.tool_call_args"),
    *("ai.toolCall.args", "ai.toolCall.input"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "tool_response", "gcp.vertex.agent.tool_response"),
    *("ai.toolCall.result", "ai.toolCall.output"),
)
_INPUT = ("input.value", "traceloop.entity.input")
_OUTPUT = ("output.value", "traceloop.entity.output", "final_result")
_SESSION = ("gen_ai.conversation.id", "session.id", "gcp.vertex.agent.session_id", "langfuse.session.id")
_MODEL_OPERATIONS = ("chat", "generate_content", "text_completion")
_MODEL_MARKS = ("gcp.vertex.agent.llm_request", "gen_ai.prompt.0.role", "ai.prompt.messages")


class Span(NamedTuple):
    """A model's `input` and `output` are in forms that `read_messages` knows. None means not recorded."""

    trace: str
    id: str
    parent: str | None
    kind: Literal["model", "tool", "other"]
    name: str  # For a tool's span, the tool.
    start: float  # In seconds.
    input: Any
    output: Any
    session: str | None = None
    error: str = ""
    call_id: str = ""
    is_agent: bool = False  # It is a framework's span of an agent's run, in which tools have spans too.


def spans_in(document: Mapping[str, Any]) -> Iterator[Span]:
    """The spans of one OTLP export request, in its JSON form."""
    try:
        for resource in first_of(document, "resourceSpans", "resource_spans", "batches") or []:
            for scope in first_of(resource, "scopeSpans", "scope_spans", "instrumentationLibrarySpans") or []:
                for span in scope.get("spans", []):
                    status, parent = (
                        span.get("status") or {},
                        first_of(span, "parentSpanId", "parent_span_id"),
                    )
                    failed = status.get("code") in (2, "STATUS_CODE_ERROR")
                    yield span_of(
                        trace=_hex(first_of(span, "traceId", "trace_id")),
                        id=_hex(first_of(span, "spanId", "span_id")),
                        parent=_hex(parent) if parent else None,
                        name=span.get("name", ""),
                        start=int(first_of(span, "startTimeUnixNano", "start_time_unix_nano") or 0) / 1e9,
                        attributes=_table(span.get("attributes")),
                        events=[(e["name"], _table(e.get("attributes"))) for e in span.get("events", [])],
                        error=(status.get("message") or "Error") if failed else "",
                    )
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise Unreadable(f"A span is not in OTLP's form ({type(error).__name__}: {error}).") from None


def span_of(
    *,
    trace: str,
    id: str,
    parent: str | None,
    name: str,
    start: float,
    attributes: Mapping[str, Any],
    events: Sequence[tuple[str, Mapping[str, Any]]] = (),
    error: str = "",
) -> Span:
    for event, fields in events:  # The conventions allow the messages to be recorded in an event.
        attributes = {**fields, **attributes} if event.startswith("gen_ai.client.") else attributes
    kind, session = _kind(attributes), first_of(attributes, *_SESSION)
    span = Span(trace, id, parent, kind, name, start, None, None, session and str(session), error)
    if kind == "tool":
        return span._replace(
            name=str(first_of(attributes, *_TOOL_NAME) or name.removeprefix("execute_tool ")),
            input=_data(attributes, *_ARGUMENTS, *_INPUT),
            output=_data(attributes, *_RESULT, *_OUTPUT),
            call_id=str(first_of(attributes, *_CALL_ID) or ""),
        )
    said = first_of(attributes, "gen_ai.operation.name", "openinference.span.kind")
    return span._replace(
        input=_asked(attributes, events),
        output=_answered(attributes, events),
        is_agent=said in ("invoke_agent", "AGENT", "CHAIN"),
    )


def _kind(attributes: Mapping[str, Any]) -> Literal["model", "tool", "other"]:
    operation = attributes.get("gen_ai.operation.name")
    kind = str(first_of(attributes, "openinference.span.kind", "traceloop.span.kind")).lower()
    tool = first_of(attributes, "gen_ai.tool.name", "tool.name", "ai.toolCall.name")
    if tool == "(merged tools)":  # ADK sums up parallel calls, each of which has a span of its own.
        return "other"
    if operation == "execute_tool" or kind == "tool" or tool:
        return "tool"
    is_model = operation in _MODEL_OPERATIONS or kind == "llm" or first_of(attributes, *_MODEL_MARKS)
    return "model" if is_model else "other"


def _asked(attributes: Mapping[str, Any], events: Sequence[tuple[str, Mapping[str, Any]]]) -> Any:
    sent = [
        {"role": name.split(".")[1]} | _event_fields(fields)
        for name, fields in events
        if name.startswith("gen_ai.") and name.endswith(".message")
    ]
    return (
        _data(attributes, "gen_ai.input.messages", "ai.prompt.messages", "gcp.vertex.agent.llm_request")
        or _flattened(attributes, "llm.input_messages.", "gen_ai.prompt.")
        or sent
        or _data(attributes, "gen_ai.prompt", *_INPUT)
    )


def _answered(attributes: Mapping[str, Any], events: Sequence[tuple[str, Mapping[str, Any]]]) -> Any:
    choices = [_event_fields(fields) for name, fields in events if name == "gen_ai.choice"]
    response = _data(attributes, "gcp.vertex.agent.llm_response")
    text, calls = attributes.get("ai.response.text"), _data(attributes, "ai.response.toolCalls")
    return (
        _data(attributes, "gen_ai.output.messages")
        or _flattened(attributes, "llm.output_messages.", "gen_ai.completion.")
        or [_as_reply(choice.get("message", choice)) for choice in choices]
        or (response.get("content") if isinstance(response, dict) else None)
        or ([{"role": "assistant", "content": text or "", "tool_calls": calls}] if text or calls else None)
        or _data(attributes, "gen_ai.completion", *_OUTPUT)
    )


def _as_reply(message: Any) -> Any:
    return {"role": "assistant", **message} if isinstance(message, dict) else message


def _event_fields(fields: Mapping[str, Any]) -> dict[str, Any]:
    """An event's body is a message, either spread over its attributes or as JSON in one of them."""
    if isinstance(body := _data(fields, "gen_ai.event.content"), dict):
        return body
    own = {key: value for key, value in fields.items() if "." not in key}
    return own | {key: _data(own, key) for key in ("message", "tool_calls") if key in own}


def _flattened(attributes: Mapping[str, Any], *prefixes: str) -> list[Any]:
    """Messages that are spelled as `llm.input_messages.0.message.tool_calls.0.tool_call.function.name`."""
    tree: dict[str, Any] = {}
    prefix = next((each for each in prefixes if any(key.startswith(each) for key in attributes)), None)
    for key, value in attributes.items():
        if prefix and key.startswith(prefix) and key[len(prefix) :][:1].isdigit():
            steps = [step for step in key[len(prefix) :].split(".") if step not in _WRAPPERS]
            branch = tree
            for step in steps[:-1]:
                branch = branch.setdefault(_RENAMED.get(step, step), {})
                if not isinstance(branch, dict):  # The content is given both whole and in blocks.
                    break
            else:
                branch[steps[-1]] = value
    return [_with_function_call(message) for message in _listed(tree) or []]


_WRAPPERS = ("message", "tool_call", "message_content")
_RENAMED = {"contents": "content"}


def _listed(tree: Any) -> Any:
    if not isinstance(tree, dict):
        return tree
    if all(key.isdigit() for key in tree):
        return [_listed(tree[key]) for key in sorted(tree, key=int)]
    return {key: _listed(value) for key, value in tree.items()}


def _with_function_call(message: dict[str, Any]) -> dict[str, Any]:
    if name := message.pop("function_call_name", None):
        message["function_call"] = {
            "name": name,
            "arguments": message.pop("function_call_arguments_json", ""),
        }
    return message


def _data(attributes: Mapping[str, Any], *names: str) -> Any:
    """An attribute holds structured data as JSON text. What was left out on purpose counts as absent."""
    values = (attributes.get(name) for name in names)
    value = next((each for each in values if each not in (None, "__REDACTED__", "N/A")), None)
    if isinstance(value, str) and value.startswith(("{", "[")):
        with suppress(ValueError):
            return parse_json(value)
    return value


def _table(pairs: Any) -> dict[str, Any]:
    return {pair["key"]: _value(pair.get("value") or {}) for pair in pairs or []}


def _value(typed: Mapping[str, Any]) -> Any:
    kind = next(iter(typed), "")
    value: Any = typed.get(kind)
    if kind.startswith("array"):
        return [_value(each) for each in value.get("values", [])]
    if kind.startswith("kvlist"):
        return _table(value.get("values"))
    return int(value) if kind.startswith("int") else value


def _hex(id: str) -> str:
    """OTLP's JSON spells an id in hex, but protobuf's own JSON spells it in base64."""
    return b64decode(id).hex() if id.endswith("=") else id.lower()
