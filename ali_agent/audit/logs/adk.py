"""Sessions of Google's Agent Development Kit, as its server and `adk run --save_session` write them."""

from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.audit.logs.entries import Entry, Logged, at, transcript_of

NAME = "an ADK session"


def fits(value: Any) -> bool:
    events = value.get("events") if isinstance(value, dict) else None
    if not isinstance(events, list):
        return False
    return bool({"appName", "app_name"} & value.keys()) or any("author" in event for event in events[:1])


def read(entries: Sequence[Entry]) -> Iterator[Logged]:
    for place, session in entries:
        with at(place):
            # A partial event is a piece of a stream, which a later event repeats whole.
            events = [
                e for e in session["events"] if (e.get("content") or {}).get("parts") and not e.get("partial")
            ]
            messages = [
                {"role": "user" if e["author"] == "user" else "model", **_filled(e["content"])}
                for e in events
            ]
            yield Logged(session.get("id"), transcript_of(messages) if messages else [])


def _filled(content: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in content.items() if value is not None}
