"""OpenTelemetry: OTLP in JSON, as the Collector's file exporter writes it."""

from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.audit.logs.entries import Entry, at
from ali_agent.audit.logs.steps import Step
from ali_agent.models.tracing.spans import spans_in

NAME = "a batch of OTLP spans"


def fits(value: Any) -> bool:
    return isinstance(value, dict) and bool({"resourceSpans", "resource_spans"} & value.keys())


def read(entries: Sequence[Entry]) -> Iterator[Step]:
    for place, value in entries:
        with at(place):
            # The first ten fields of a Span are those of a Step, in the same order.
            yield from (Step(place, *span[:10]) for span in spans_in(value))
