"""Logs of Inspect, as JSON or as an `.eval` archive. Each sample is a conversation."""

import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from ali_agent.audit.logs.entries import MOST_BYTES, Entry, Logged, at, transcript_of
from ali_agent.datasets.files import read_zipped
from ali_agent.errors import InputError
from ali_agent.models.json_data import map_strings
from ali_agent.models.parts import calls_of

NAME = "a log of Inspect"
_ATTACHMENT = "attachment://"
_NOT_RUN = ("approval", "parsing")  # The kinds of error that come before the tool runs.


def fits(value: Any) -> bool:
    return isinstance(value, dict) and (
        ("eval" in value and "samples" in value) or {"id", "epoch", "messages"} <= value.keys()
    )


def in_archive(path: Path) -> list[Entry]:
    if not hasattr(zipfile, "ZIP_ZSTANDARD"):  # Inspect's compression, which Python has from 3.14.
        import_module("zipfile_zstd")
    try:
        archive = zipfile.ZipFile(read_zipped(path, MOST_BYTES))
        names = [
            name for name in archive.NameToInfo if name.startswith("samples/") and name.endswith(".json")
        ]
        return [Entry(name, json.loads(archive.read(name))) for name in names]
    except InputError:
        raise
    except Exception as error:  # noqa: BLE001 - Each decompressor has errors of its own.
        raise InputError(f"{path} is not {NAME}, or is damaged ({type(error).__name__}).") from None


def read(entries: Sequence[Entry]) -> Iterator[Logged]:
    for place, value in entries:
        for number, sample in enumerate(value["samples"] or [] if "eval" in value else [value], 1):
            with at(f"{place}, sample {number}"):
                yield _conversation(sample)


def _conversation(sample: Mapping[str, Any]) -> Logged:
    attached = sample.get("attachments") or {}
    messages, events = map_strings(
        [sample["messages"], list(_tool_events(sample.get("events") or []))],
        lambda text: (
            attached.get(text.removeprefix(_ATTACHMENT), text) if text.startswith(_ATTACHMENT) else text
        ),
    )
    messages = _with_hidden_calls(messages, events)
    errors = {m.get("tool_call_id"): m["error"] for m in messages if m["role"] == "tool" and m.get("error")}
    transcript = transcript_of([_plain(message) for message in messages]) if messages else []
    for call in calls_of(transcript):
        if errors.get(call["id"], {}).get("type") in _NOT_RUN:
            call["ran"] = False
    epoch = sample.get("epoch", 1)
    return Logged(sample["id"] if epoch == 1 else f"{sample['id']}-epoch-{epoch}", transcript)


def _tool_events(events: Sequence[Any]) -> Iterator[Any]:
    for event in events:
        if event.get("event") == "tool":
            yield event
        yield from _tool_events(event.get("events") or [])


def _with_hidden_calls(messages: list[Any], events: Sequence[Any]) -> list[Any]:
    """A sub-agent's calls are among the sample's events, but not among its messages."""
    results = {m.get("tool_call_id"): n for n, m in enumerate(messages) if m["role"] == "tool"}
    listed = {call["id"] for message in messages for call in message.get("tool_calls") or []}
    hidden: dict[int, list[Any]] = {}
    place = len(messages) - (bool(messages) and messages[-1]["role"] == "assistant") - 1
    for event in events:
        if event["id"] in listed:
            place = results.get(event["id"], place)
            continue
        call = {name: event[name] for name in ("id", "function", "arguments")}
        result = {
            "tool_call_id": event["id"],
            "content": event.get("result", ""),
            "error": event.get("error"),
        }
        made = [{"role": "assistant", "content": "", "tool_calls": [call]}, {"role": "tool", **result}]
        hidden.setdefault(max(place, 0), []).extend(made)
    return [each for n, message in enumerate(messages) for each in (message, *hidden.get(n, []))]


def _plain(message: Mapping[str, Any]) -> dict[str, Any]:
    if message["role"] != "tool":
        return dict(message)
    content = message["error"]["message"] if message.get("error") else message["content"]
    named = {"name": message["function"]} if message.get("function") else {}
    return {"role": "tool", "content": content, "tool_call_id": message.get("tool_call_id"), **named}
