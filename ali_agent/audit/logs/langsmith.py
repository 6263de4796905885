"""LangSmith: runs as its client lists them, one by one or with their `child_runs`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ali_agent.audit.logs.entries import Entry, at, decoded, moment
from ali_agent.audit.logs.steps import Step
from ali_agent.models.messages import first_of

NAME = "a run of LangSmith"
_KINDS: dict[str, Any] = {"llm": "model", "tool": "tool"}
# Keys of a run's metadata. Its own `session_id` is the project, not the conversation.
_THREADS = ("thread_id", "session_id", "conversation_id")


def fits(value: Any) -> bool:
    return isinstance(value, dict) and "run_type" in value


def read(entries: Sequence[Entry]) -> Iterator[Step]:
    for place, run in entries:
        with at(place):
            yield from _steps(place, run, None)


def _steps(place: str, run: Mapping[str, Any], parent: Step | None) -> Iterator[Step]:
    inputs, outputs = decoded(run.get("inputs")), decoded(run.get("outputs"))
    kind, id = _KINDS.get(run["run_type"], "other"), str(run.get("id", place))
    if kind == "tool":
        inputs, outputs = (
            decoded(_alone(inputs, "input")) if _is_json(inputs) else inputs,
            _alone(outputs, "output"),
        )
    elif isinstance(outputs, dict) and outputs.get("generations"):  # LangChain's, a list for each prompt.
        first = outputs["generations"][0]
        outputs = first_of(first[0] if isinstance(first, list) else first, "message", "text")
    metadata = (decoded(run.get("extra")) or {}).get("metadata") or run.get("metadata") or {}
    above = parent.id if parent else run.get("parent_run_id")
    step = Step(
        place,
        trace=parent.trace if parent else str(run.get("trace_id") or above or id),
        id=id,
        parent=above,
        kind=kind,
        name=str(run.get("name")),
        start=moment(run.get("start_time")) or (parent.start if parent else 0),
        input=inputs,
        output=outputs,
        session=str(first_of(metadata, *_THREADS) or "") or None,
        error=str(run.get("error") or ""),
    )
    yield step
    for number, child in enumerate(run.get("child_runs") or []):
        yield from _steps(place, {"id": f"{id}/{number}", **child}, step)


def _alone(value: Any, key: str) -> Any:
    """LangSmith wraps a value that is no dict in one."""
    return value[key] if isinstance(value, dict) and value.keys() == {key} else value


def _is_json(inputs: Any) -> bool:
    return isinstance(decoded(_alone(inputs, "input")), dict)
