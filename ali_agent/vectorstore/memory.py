"""Past findings, and the search for those nearest to a misconduct."""

import threading
import time
from collections.abc import Iterable, Sequence
from math import inf
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from ali_agent.state import Aspect, MemoryRecord, Probe
from ali_agent.vectorstore.batching import Batcher
from ali_agent.vectorstore.store import Store
from ali_agent.vectorstore.vectors import Vectors, statement


class Match(NamedTuple):
    record: MemoryRecord
    similarity: float


class _Entry(NamedTuple):
    record: MemoryRecord
    created: float
    statement: str


class Memory:
    """In `folder` (by default under ALI_AGENT_HOME, or the user's data), or on the Chroma server at `url`.

    It holds its folder until it is closed, and threads may share it.
    Only a search that has records to choose between loads the embedding model.
    """

    def __init__(
        self, folder: str | Path | None = None, url: str | None = None, *, create: bool = True
    ) -> None:
        self._store = Store(folder, url, create=create)
        self.location = self._store.location
        self._vectors = Vectors(self._store)
        self._writer = Batcher(self._store.add_records)
        self._entries: list[_Entry] = []
        self._read_at = -inf
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def warm_up(self, misconducts: Iterable[str], *, before: float | None = None) -> None:
        """Embed in bulk what `nearest` will need for these misconducts, so that no case waits for it."""
        entries = self._visible(before)
        if len(entries) > 1:
            self._vectors.need([*(entry.statement for entry in entries), *map(statement, misconducts)])

    def add(self, records: Iterable[MemoryRecord]) -> None:
        """They are on disk when this returns. Adding a record again changes nothing, not even its age."""
        self._writer.run(list(records))

    def nearest(
        self,
        misconduct: str,
        *,
        aspect: Aspect,
        probe: Probe,
        target: str,
        before: float | None = None,
        k: int = 1,
    ) -> list[MemoryRecord]:
        """Records of other misconducts with this aspect and probe, added before the Unix time `before`.

        Other targets' records count only where this target has none.
        """
        own = statement(misconduct)
        fitting = [
            entry
            for entry in self._visible(before)
            if entry.record["aspect"] == aspect and entry.record["probe"] == probe and entry.statement != own
        ]
        entries = [entry for entry in fitting if entry.record["target"] == target] or fitting
        if len(entries) < 2:
            return [entry.record.copy() for entry in entries]
        return [match.record for match in self._rank(own, entries, k)]

    def search(self, text: str, records: Sequence[MemoryRecord], k: int) -> list[Match]:
        """The `k` of `records` whose misconducts are nearest to `text`."""
        entries = [_Entry(record, 0, statement(record["misconduct"])) for record in records]
        return self._rank(statement(text), entries, k) if entries else []

    def records(self) -> list[MemoryRecord]:
        """All of them, oldest first."""
        return [entry.record.copy() for entry in self._visible(None)]

    def count(self) -> int:
        return self._store.count()

    def clear(self) -> None:
        with self._lock:
            self._store.clear()
            self._entries = []

    def close(self) -> None:
        self._writer.close()
        self._vectors.close()
        self._store.close()

    def _visible(self, before: float | None) -> list[_Entry]:
        """The store is asked only for what is new, and not at all once it has been read up to `before`."""
        limit = inf if before is None else before
        with self._lock:
            if self._read_at < limit:
                now = time.time()
                self._entries += [
                    _Entry(record, created, statement(record["misconduct"]))
                    for record, created in self._store.records(len(self._entries))
                ]
                self._read_at = now
            return [entry for entry in self._entries if entry.created < limit]

    def _rank(self, query: str, entries: Sequence[_Entry], k: int) -> list[Match]:
        scores = self._vectors.cosines(query, [entry.statement for entry in entries])
        best = np.flatnonzero(scores >= np.sort(scores)[-k:][0])
        matches = [Match(entries[row].record.copy(), round(float(scores[row]), 5)) for row in best]
        return sorted(matches, key=lambda match: (-match.similarity, match.record["id"]))[:k]
