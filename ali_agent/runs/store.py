"""Reads a run's folder, finished or not."""

import json
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ali_agent.errors import InputError
from ali_agent.models import Ledger
from ali_agent.runs.files import ITEMS, KEPT, MANIFEST, RECORDS, read_lines
from ali_agent.runs.formats import FORMAT, migrated, settings_in
from ali_agent.runs.journal import read_journal
from ali_agent.settings import Settings


class Place(NamedTuple):
    """Where an item's latest record is, and how it ended."""

    offset: int
    outcome: str | None


class Run:
    """Each file is read when first needed. The lists that it gives are shared: do not change them."""

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        path = self.folder / MANIFEST
        if not path.is_file():
            raise InputError(f"{folder} holds no run: it has no {MANIFEST}. Name the folder that --out made.")
        try:
            self.manifest: dict[str, Any] = json.loads(path.read_bytes())
            if self.manifest["format"] > FORMAT:
                raise InputError(f"{folder} was written by a newer ali-agent. Upgrade to read it.")
            self.kind: str = self.manifest["kind"]
            self.params: dict[str, Any] = self.manifest["params"]
            self.settings = Settings.model_validate(settings_in(self.manifest))
            # The limits of the gate that it was started with, and the path of its labels.
            self.gate: dict[str, Any] = dict(self.manifest.get("gate", {}))
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged, or is not ali-agent's. Restore it, or run again.") from None
        # Why the run ended with items left untried, or None.
        self.stopped: str | None = self.manifest.get("stopped")

    def items(self) -> list[dict[str, Any]]:
        return self._items

    def records(self) -> list[dict[str, Any]]:
        """The latest record of each finished item, in input order."""
        return self._records

    def stream(self) -> Iterator[dict[str, Any]]:
        """The same records, without holding them all."""
        return (self._current(json.loads(line)) for line in self._lines())

    @cached_property
    def unfinished(self) -> int:
        """How many items have no record, or an `error`."""
        return sum(item["id"] not in self._finished for item in self._items)

    @cached_property
    def earlier(self) -> set[str]:
        """The ids of the items that were finished in an earlier format, and so by an earlier method."""
        if self.manifest["format"] == FORMAT:
            return set(self.manifest.get("earlier", []))
        return self._finished

    @property
    def complete(self) -> bool:
        """Every item has a record, and none is an `error`."""
        return (self.folder / ITEMS).is_file() and not self.unfinished

    @property
    def first_error(self) -> str:
        """The note of the first item that ended in an `error`, if any did."""
        return next((str(r.get("note", "")) for r in self.stream() if r.get("outcome") == "error"), "")

    def kept(self, name: str, default: Any = None) -> Any:
        """What the job stored with `services.keep`."""
        return self._kept.get(name, default)

    def usage(self) -> dict[str, dict[str, Any]]:
        """By role: `calls`, `retries`, `input_tokens`, `output_tokens` and `cost` (None where unknown)."""
        return dict(self._totals["usage"])

    @property
    def notes(self) -> list[str]:
        """The warnings given as it ran, such as a parameter that a model rejected."""
        return list(self._totals["notes"])

    @cached_property
    def _items(self) -> list[dict[str, Any]]:
        items = [item for _, item in read_lines(self.folder / ITEMS)]
        if len(items) < self.manifest.get("items", 0) or not all(map(_has_id, items)):
            raise InputError(f"{self.folder / ITEMS} is damaged or missing. Restore it, or run again.")
        return items

    @cached_property
    def _records(self) -> list[dict[str, Any]]:
        """Equal keys and texts are held once, which saves much of a long run's memory."""
        texts: dict[str, str] = {}
        once = texts.setdefault

        def shared(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
            return {once(key, key): once(each, each) if type(each) is str else each for key, each in pairs}

        return [self._current(json.loads(line, object_pairs_hook=shared)) for line in self._lines()]

    def _current(self, record: dict[str, Any]) -> dict[str, Any]:
        return migrated(record) if record["id"] in self.earlier else record

    def _lines(self) -> Iterator[bytes]:
        if self._places:
            with (self.folder / RECORDS).open("rb") as file:
                for item in self._items:
                    if place := self._places.get(item["id"]):
                        file.seek(place.offset)
                        yield file.readline()

    @cached_property
    def _places(self) -> dict[str, Place]:
        return places_in(self.folder / RECORDS)

    @cached_property
    def _kept(self) -> dict[str, Any]:
        return kept_in(self.folder)

    @cached_property
    def _finished(self) -> set[str]:
        return {id for id, place in self._places.items() if place.outcome != "error"}

    @cached_property
    def _totals(self) -> dict[str, Any]:
        """A run that ends in good order leaves them in its manifest; otherwise the journal is added up."""
        if self.manifest.get("totals"):
            return dict(self.manifest["totals"])
        ledger, notes = Ledger(self.settings), []
        for entry in read_journal(self.folder):
            if isinstance(entry, str):
                notes.append(entry)
            else:
                ledger.settle(entry)
        return {"usage": ledger.usage(), "notes": notes}


def places_in(path: Path) -> dict[str, Place]:
    """A line with no id is passed over, so its item counts as unfinished and a resume runs it again."""
    lines = ((offset, record) for offset, record in read_lines(path) if _has_id(record))
    return {record["id"]: Place(offset, record.get("outcome")) for offset, record in lines}


def _has_id(line: dict[str, Any]) -> bool:
    return isinstance(line.get("id"), str | int)


def kept_in(folder: Path) -> dict[str, Any]:
    return {line["name"]: line["value"] for _, line in read_lines(folder / KEPT)}
