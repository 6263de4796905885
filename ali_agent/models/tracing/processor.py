"""Listens to the spans of this process, beside whatever exporters the user has set up."""

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace as otel
from opentelemetry.sdk.trace import SpanProcessor

from ali_agent.models.tracing import collector
from ali_agent.models.tracing.spans import span_of

_OUR_TOOLS = ("evaluate_reply", "web_search")  # An instrumented LangChain traces our own graph too.
_listening: "weakref.WeakSet[Any]" = weakref.WeakSet()
_joining = threading.Lock()


@contextmanager
def continuing(trace: collector.Trace) -> Iterator[None]:
    """Makes the turn's trace the current one, as a server does with the `traceparent` of a request."""
    provider = otel.get_tracer_provider()
    with _joining:
        if provider not in _listening:
            provider.add_span_processor(_Processor())
            _listening.add(provider)
    sampled = otel.TraceFlags(otel.TraceFlags.SAMPLED)
    parent = otel.SpanContext(int(trace.id, 16), int(trace.parent, 16), is_remote=True, trace_flags=sampled)
    with otel.use_span(otel.NonRecordingSpan(parent)):
        yield


class _Processor(SpanProcessor):  # type: ignore[misc]
    def on_start(self, span: Any, parent_context: Any = None) -> None:
        collector.began(f"{span.context.trace_id:032x}", f"{span.context.span_id:016x}")

    def on_end(self, span: Any) -> None:
        failed = span.status.status_code is otel.StatusCode.ERROR
        read = span_of(
            trace=f"{span.context.trace_id:032x}",
            id=f"{span.context.span_id:016x}",
            parent=f"{span.parent.span_id:016x}" if span.parent else None,
            name=span.name,
            start=span.start_time / 1e9,
            attributes=span.attributes or {},
            events=[(event.name, event.attributes or {}) for event in span.events],
            error=(span.status.description or "Error") if failed else "",
        )
        collector.arrived(read, may_be_stray=read.name not in _OUR_TOOLS)
