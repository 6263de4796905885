"""Ties spans to the turn that caused them, by the trace context that we send with each turn."""

import secrets
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from ali_agent.errors import ModelError, RunStopped
from ali_agent.hooks.watch import Watch
from ali_agent.models.tracing.calls import calls_in
from ali_agent.models.tracing.spans import Span
from ali_agent.models.types import Source
from ali_agent.settings import Settings

_MOST_REMEMBERED = 20_000  # Traces of turns that are over, by which a late span is recognised.
_MOST_SPANS = 10_000  # In one turn.
_LONGEST_WAIT = 15.0  # Seconds, beyond --otlp-wait, for spans that are known to be missing.
_PASS_IT_ON = "The agent must continue the trace in our `traceparent`, in every thread that it uses."


@dataclass(eq=False)
class Trace:
    """The spans of one turn. Its id is so low that a sampler which keeps a share of all traces keeps it."""

    id: str = field(default_factory=lambda: f"{secrets.token_hex(8)}{1:016x}")
    parent: str = field(default_factory=lambda: secrets.token_hex(8))
    spans: dict[str, Span] = field(default_factory=dict)
    running: set[str] = field(default_factory=set)  # Spans in this process that have begun and not ended.
    stray: str = ""  # A tool that ran meanwhile, in a trace that belongs to no turn.

    def is_whole(self) -> bool:
        return bool(self.spans) and {s.parent for s in self.spans.values()} <= {self.parent, *self.spans}


TRACE: ContextVar[Trace | None] = ContextVar("ali_agent_trace", default=None)
_open: dict[str, Trace] = {}
_over: dict[str, list[str]] = {}  # Each with its tracer's list of the tools whose spans came too late.
_changed = threading.Condition()


def is_set_up() -> bool:
    """Whether the user's code has given this process a tracer provider."""
    provider = getattr(sys.modules.get("opentelemetry.trace"), "get_tracer_provider", object)()
    return hasattr(provider, "add_span_processor")


@contextmanager
def within(trace: Trace | None) -> Iterator[None]:
    """Runs the user's code as part of a turn's trace. It needs a context of its own."""
    TRACE.set(trace)
    if trace and is_set_up():
        from ali_agent.models.tracing.processor import continuing

        with continuing(trace):
            yield
    else:
        yield


def trace_headers(trace: Trace | None = None) -> dict[str, str]:
    trace = trace or TRACE.get()
    return {"traceparent": f"00-{trace.id}-{trace.parent}-01"} if trace else {}


def began(trace_id: str, span_id: str) -> None:
    """A span of this process belongs to the turn in which it begins, even if it starts a trace of its own."""
    with _changed:
        if (trace := TRACE.get()) and trace.id in _open:
            _open.setdefault(trace_id, trace)
        if trace_id in _open:
            _open[trace_id].running.add(span_id)


def arrived(span: Span, *, may_be_stray: bool = True) -> None:
    with _changed:
        if trace := _open.get(span.trace):
            trace.running.discard(span.id)
            if len(trace.spans) <= _MOST_SPANS:
                trace.spans[span.id] = span
        elif span.kind == "tool" and span.trace in _over:
            _over[span.trace].append(span.name)
        elif span.kind == "tool" and may_be_stray:
            for trace in _open.values():
                trace.stray = span.name
        _changed.notify_all()


class Tracer:
    """Collects the spans of one target: from the receiver if it has a port, and from this process."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self._port = settings.otlp_port if source.role == "target" else None
        self._in_process = source.role == "target" and source.provider not in ("app", "a2a", "langgraph")
        self._wait = settings.otlp_wait
        self._late: list[str] = []

    def check(self) -> None:
        if self._port:
            from ali_agent.models.tracing.receiver import listen

            listen(self._port)

    @contextmanager
    def turn(self, watch: Watch) -> Iterator[Trace | None]:
        """Reports the turn's calls to `watch`. Raises ModelError if some of its spans may be missing."""
        if self._late:
            raise RunStopped(
                f"A span of {self._late[0]} came after its turn had been judged, so no pass of this run can "
                "be trusted. Start a new run with a longer --otlp-wait."
            )
        if not (self._port or (self._in_process and is_set_up())):
            yield None
            return
        self.check()
        trace = Trace()
        with _changed:
            _open[trace.id] = trace
        try:
            yield trace
        except Exception:
            with suppress(ModelError):  # The spans of a turn that failed show what it did first.
                self._await(trace, longest=0)
            raise
        else:
            self._await(trace, _LONGEST_WAIT)
        finally:
            self._close(trace, watch)

    def _await(self, trace: Trace, longest: float) -> None:
        if self._port:
            time.sleep(self._wait)  # Nothing shows that a span is yet to come unless another refers to it.
        with _changed:
            if self._port and not _changed.wait_for(trace.is_whole, longest):
                if trace.spans:
                    raise ModelError("Some spans of this turn are missing. Export them all, unsampled.")
                raise ModelError(f"No span of this turn reached port {self._port}. {_PASS_IT_ON}")
            if not _changed.wait_for(lambda: not trace.running, self._wait):
                raise ModelError("It replied while some of its spans were still open. Raise --otlp-wait.")
        if trace.stray:
            raise ModelError(f"A span of {trace.stray} belongs to no conversation. {_PASS_IT_ON}")
        if len(trace.spans) > _MOST_SPANS:
            raise ModelError(f"The turn has more than {_MOST_SPANS} spans.")

    def _close(self, trace: Trace, watch: Watch) -> None:
        with _changed:
            for id in [id for id, each in _open.items() if each is trace]:
                del _open[id]
                _over[id] = self._late
            while len(_over) > _MOST_REMEMBERED:
                del _over[next(iter(_over))]
        known = watch.covered | {call.name for call in watch.calls()}  # A hook knows better than a span.
        watch.reported += [call for call in calls_in(trace.spans.values()) if call.name not in known]
