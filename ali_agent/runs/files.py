"""The files of a run. Each is replaced whole or grows by whole lines, so it survives a kill."""

import json
import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from ali_agent.errors import RunStopped
from ali_agent.models.credentials import key_hider
from ali_agent.models.json_data import map_strings

MANIFEST = "run.json"
ITEMS = "items.jsonl"
RECORDS = "records.jsonl"
WARM_UP = "warm-up.jsonl"
JOURNAL = "journal.jsonl"
KEPT = "kept.jsonl"
LOCK = ".lock"
SIBLINGS = ".runs"  # Marks a folder whose subfolders are the runs of one command, one for each target.
GRID = "grid.json"  # Beside it, where the runs are those of a grid.
CONTENTS = (MANIFEST, ITEMS, RECORDS, WARM_UP, JOURNAL, KEPT)


class Line(NamedTuple):
    offset: int
    value: dict[str, Any]


def read_lines(path: Path) -> Iterator[Line]:
    """A line that a crash cut short or garbled is passed over: its work counts as not done."""
    if not path.is_file():
        return
    offset = 0
    with path.open("rb") as file:
        for line in file:
            try:
                value = json.loads(line) if line.endswith(b"\n") else None
            except (ValueError, RecursionError):
                value = None
            if isinstance(value, dict):
                yield Line(offset, value)
            offset += len(line)


def write_whole(path: Path, values: Iterable[Any], *, indent: int | None = None) -> None:
    draft = path.with_name(f".{path.name}.new")
    try:
        with _writing(path):
            with draft.open("wb") as file:
                file.writelines(_encode(value, indent) for value in values)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


class Log:
    """Appends JSON lines from many threads. Each has reached the operating system when `append` returns."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        with _writing(path):
            self._file = path.open("a+b", buffering=0)
        self._whole = False  # Whether the file is known to end with a whole line.

    def append(self, value: Any) -> None:
        data = _encode(value)
        with self._lock, _writing(self._path):
            if self._file.closed:
                raise RunStopped("The run has ended.")
            if not self._whole:
                self._drop_torn_line()
            self._whole = False
            while data:
                data = data[self._file.write(data) :]
            self._whole = True

    def close(self) -> None:
        with self._lock:
            self._file.close()

    def _drop_torn_line(self) -> None:
        end = self._file.seek(0, os.SEEK_END)
        while end:
            start = self._file.seek(max(0, end - 4096))
            end = start + self._file.read(end - start).rfind(b"\n") + 1
            if end > start:
                break
        self._file.truncate(end)


def without_keys(value: Any) -> Any:
    """Every line of every file passes through here, so no log, fact, state or prompt can store a key."""
    return map_strings(value, key_hider(), keys=True)


def _encode(value: Any, indent: int | None = None) -> bytes:
    value = without_keys(value)
    text = json.dumps(value, ensure_ascii=False, indent=indent, separators=None if indent else (",", ":"))
    return f"{text}\n".encode("utf-8", "backslashreplace")  # That spells a lone surrogate as JSON does.


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunStopped(f"{path} cannot be written ({error.strerror}). Make room for it.") from None
