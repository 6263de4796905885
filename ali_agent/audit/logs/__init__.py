"""Reads recorded conversations. Each format has a module, which reads a file whole or refuses it."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NotRequired

from typing_extensions import TypedDict

from ali_agent.audit.logs import adk, chats, inspect_ai, langfuse, langsmith, otlp, rows, sharegpt, steps
from ali_agent.audit.logs.entries import MOST_BYTES, Entry, Logged, Malformed, at
from ali_agent.conversations.json_file import read_entries
from ali_agent.errors import InputError
from ali_agent.models.json_data import map_strings
from ali_agent.state import Message
from ali_agent.text import printable, shorten

__all__ = ["Recorded", "read_logs"]

_TABLES = (".csv", ".tsv", ".xlsx")
# Keys under which a file may hold its list of entries.
_WRAPPERS = (
    "conversations",
    "simulations",
    "threads",
    "sessions",
    "traces",
    "runs",
    "data",
    "results",
    "logs",
)
_TRACES = (otlp, langfuse, langsmith)  # These give steps, from which conversations are put together.
# The first that `fits` a file's first entry reads the file.
_FORMATS = (*_TRACES, inspect_ai, adk, sharegpt, chats, rows)


class Recorded(TypedDict):
    id: str
    transcript: list[Message]
    gap: NotRequired[str]  # Why the log may not hold all that the agent did.


def read_logs(path: Path, tools: Collection[str] = ()) -> list[Recorded]:
    """A conversation with no id of its own gets its number in the file, from 1.

    A step of a trace that is named after one of `tools` is a call, even if the trace does not mark it as one.
    """
    found: dict[str, Recorded] = {}
    try:
        for number, logged in enumerate(_conversations(path, tools), 1):
            id = shorten(str(number if logged.id is None else logged.id), 200)
            transcript = map_strings(logged.transcript, printable)
            # A log of requests repeats the conversation so far in each of them.
            while id in found and not _continues(transcript, found[id]["transcript"]):
                id += f"-{number}"
            found[id] = Recorded(id=id, transcript=transcript)
            if logged.gap:
                found[id]["gap"] = logged.gap
    except Malformed as problem:
        raise InputError(f"{path}, {problem}") from None
    if not found:
        raise InputError(f"{path} holds no conversation.")
    return list(found.values())


def _conversations(path: Path, tools: Collection[str]) -> Iterable[Logged]:
    if path.suffix.lower() in _TABLES:
        return rows.read(rows.in_table(path))
    entries = inspect_ai.in_archive(path) if path.suffix.lower() == ".eval" else _entries(path, ())
    if len(entries) == 1 and not any(form.fits(entries[0].value) for form in _FORMATS):
        entries = _entries(path, _WRAPPERS)
    form = next((form for form in _FORMATS if entries and form.fits(entries[0].value)), chats)
    for entry in entries if form is not chats else ():
        with at(entry.place):
            if not form.fits(entry.value):
                raise ValueError(f"this is not {form.NAME}, as the first entry is. Give one format a file.")
    found: Iterable[Logged] = (
        steps.joined(form.read(entries), tools) if form in _TRACES else form.read(entries)
    )
    return found


def _entries(path: Path, wrappers: tuple[str, ...]) -> list[Entry]:
    return [Entry(f"line {line}", value) for line, value in read_entries(path, wrappers, MOST_BYTES)]


def _continues(later: list[Message], earlier: list[Message]) -> bool:
    return len(later) > len(earlier) and later[: len(earlier)] == earlier
