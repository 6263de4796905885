"""Langfuse: a trace with its `observations`, as its page downloads one, or an export of observations."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ali_agent.audit.logs.entries import Entry, at, decoded, moment
from ali_agent.audit.logs.steps import Step
from ali_agent.models.messages import first_of

NAME = "a trace or an observation of Langfuse"
_KINDS: dict[str, Any] = {"GENERATION": "model", "TOOL": "tool"}
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name")  # A step's own name may have a prefix.


def fits(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_step = first_of(value, "traceId", "trace_id") and str(value.get("type")).isupper()
    is_trace = {"id", "timestamp"} <= value.keys() and {"sessionId", "projectId", "htmlPath"} & value.keys()
    return bool("observations" in value or is_step or (is_trace and {"input", "output"} <= value.keys()))


def read(entries: Sequence[Entry]) -> Iterator[Step]:
    for place, value in entries:
        with at(place):
            if "observations" not in value and "type" in value:
                yield _step(place, value, {})
                continue
            trace = value.get("trace") or value
            observations = value.get("observations") or trace.get("observations") or []
            # A list of traces gives only the ids of their observations.
            steps = [_step(place, each, trace) for each in observations if isinstance(each, dict)]
            start = min([step.start for step in steps] or [moment(trace.get("timestamp")) or 0])
            id = str(trace.get("id", place))
            said = decoded(trace.get("input")), decoded(trace.get("output"))
            yield Step(place, id, f"trace {id}", None, "other", "trace", start, *said, _session(trace))
            yield from (step._replace(trace=id, parent=step.parent or f"trace {id}") for step in steps)


def _step(place: str, observation: Mapping[str, Any], trace: Mapping[str, Any]) -> Step:
    metadata = decoded(observation.get("metadata"))
    attributes = decoded(metadata.get("attributes")) if isinstance(metadata, dict) else None
    tool = first_of(attributes, *_TOOL_NAMES) if isinstance(attributes, dict) else None
    failed = observation.get("level") == "ERROR"
    return Step(
        place,
        trace=str(first_of(observation, "traceId", "trace_id")),
        id=str(observation["id"]),
        parent=first_of(observation, "parentObservationId", "parent_observation_id") or None,
        kind="tool" if tool else _KINDS.get(observation["type"], "other"),
        name=str(tool or observation.get("name")),
        start=moment(first_of(observation, "startTime", "start_time")) or 0,
        input=decoded(observation.get("input")),
        output=decoded(observation.get("output")),
        session=_session(observation) or _session(trace),
        error=str(first_of(observation, "statusMessage", "status_message") or "Error") if failed else "",
    )


def _session(fields: Mapping[str, Any]) -> str | None:
    return str(first_of(fields, "sessionId", "session_id") or "") or None
