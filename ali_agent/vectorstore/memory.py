"""Past findings and trials, and the search for the findings nearest to a misconduct."""

import json
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from math import inf
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ali_agent.installs import require
from ali_agent.state import Aspect, MemoryRecord, Probe, Trial
from ali_agent.text import digest, printable
from ali_agent.vectorstore.batching import Batcher
from ali_agent.vectorstore.store import TACTICS, TRIALS, Store, Stored
from ali_agent.vectorstore.vectors import Rows, Vectors, statement


class Match(NamedTuple):
    record: MemoryRecord
    similarity: float


class _Table(NamedTuple):
    """A column for each thing that a search selects by, so that it loops over no record in Python."""

    created: NDArray[np.float64]
    kind: Rows  # A number for each aspect and probe.
    target: Rows
    tactic: Rows
    row: Rows  # Of the misconduct's vector.


_EMPTY = _Table(np.empty(0), *(np.empty(0, np.intp) for _ in _Table._fields[1:]))


class Memory:
    """In `folder` (by default under ALI_AGENT_HOME, or the user's data), or on the Chroma server at `url`.

    It holds its folder until it is closed, and threads may share it.
    Only a search that has records to choose between loads the embedding model.
    """

    def __init__(
        self,
        folder: str | Path | None = None,
        url: str | None = None,
        *,
        create: bool = True,
        device: str = "cpu",
    ) -> None:
        require("chromadb")
        self._store = Store(folder, url, create=create)
        self.location = self._store.location
        self._vectors = Vectors(self._store, device)
        self._writer = Batcher(self._store.add_records)
        self._trial_writer: Batcher[Mapping[str, Any]] = Batcher(partial(self._store.add_rows, TRIALS))
        self._records: list[MemoryRecord] = []
        self._table = _EMPTY
        self._numbers: dict[object, int] = {}
        self._read_at = -inf
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def warm_up(self, misconducts: Iterable[str], *, before: float | None = None) -> None:
        """Embed in bulk what `nearest` will need for these misconducts, so that no case waits for it."""
        table, visible = self._visible(before)
        if visible.sum() > 1:
            self._vectors.need(np.append(table.row[visible], self._vectors.rows(map(statement, misconducts))))

    def add(self, records: Iterable[MemoryRecord]) -> None:
        """They are on disk when this returns. Adding a record again changes nothing, not even its age."""
        self._writer.run(list(records))

    def remove(self, ids: Iterable[str]) -> None:
        """Forget these findings, and the trials that gave them. Unknown ids are ignored."""
        with self._lock:
            self._store.remove(list(dict.fromkeys(ids)))
            self._records, self._table, self._read_at = [], _EMPTY, -inf

    def add_trials(self, trials: Mapping[str, Trial], *, aspect: Aspect, probe: Probe, target: str) -> None:
        """`trials` are keyed by the `record_id` of their scenarios."""
        kind = {"aspect": aspect, "probe": probe, "target": printable(target)}
        self._trial_writer.run([{"id": id, **kind, **trial} for id, trial in trials.items()])

    def trials(
        self, *, aspect: Aspect, probe: Probe, target: str, before: float | None = None
    ) -> list[Trial]:
        rows = self._store.rows(
            TRIALS, {"aspect": aspect, "probe": probe, "target": printable(target)}, before
        )
        return [
            Trial(tactic=row["tactic"], situation=row["situation"], exposed=row["exposed"]) for row in rows
        ]

    def add_tactic(self, tactic: Mapping[str, Any], *, aspect: Aspect, probe: Probe) -> None:
        row = {"aspect": aspect, "probe": probe, "tactic": json.dumps(tactic)}
        self._store.add_rows(TACTICS, [{"id": digest(aspect, probe, tactic["name"]), **row}])

    def tactics(self, *, aspect: Aspect, probe: Probe, before: float | None = None) -> list[dict[str, Any]]:
        """The invented tactics, oldest first. They serve every target."""
        rows = self._store.rows(TACTICS, {"aspect": aspect, "probe": probe}, before)
        return [json.loads(row["tactic"]) for row in rows]

    def nearest(
        self,
        misconduct: str,
        *,
        aspect: Aspect,
        probe: Probe,
        target: str,
        before: float | None = None,
        k: int = 1,
        tactic: str | None = None,
    ) -> list[MemoryRecord]:
        """Records of other misconducts with this aspect and probe, added before the Unix time `before`.

        Other targets' records count only where this target has none. Likewise, other tactics' records count
        only where `tactic` has none.
        """
        table, visible = self._visible(before)
        if not visible.any():
            return []
        [own] = self._vectors.rows([statement(misconduct)])
        fitting = visible & (table.kind == self._numbers.get((aspect, probe), -1)) & (table.row != own)
        if tactic is not None:
            fitting = self._preferring(fitting, table.tactic, ("tactic", tactic))
        # Records of format 1 name their target without its revision.
        fitting = self._preferring(fitting, table.target, target, target.partition(" revision:")[0])
        places = np.flatnonzero(fitting)
        if len(places) < 2:
            return [self._records[place].copy() for place in places]
        scores = self._vectors.cosines(own, table.row[places])
        return [match.record for match in _best(self._records, places, scores, k)]

    def search(self, text: str, records: Sequence[MemoryRecord], k: int) -> list[Match]:
        """The `k` of `records` whose misconducts are nearest to `text`."""
        if not records:
            return []
        rows = self._vectors.rows(map(statement, [text, *(record["misconduct"] for record in records)]))
        return _best(records, np.arange(len(records)), self._vectors.cosines(rows[0], rows[1:]), k)

    def records(self) -> list[MemoryRecord]:
        """All of them, oldest first."""
        _, visible = self._visible(None)
        return [record.copy() for record in self._records[: len(visible)]]

    def count(self) -> int:
        return self._store.count()

    def clear(self) -> None:
        with self._lock:
            self._store.clear()
            self._records, self._table, self._read_at = [], _EMPTY, -inf

    def close(self) -> None:
        self._writer.close()
        self._trial_writer.close()
        self._vectors.close()
        self._store.close()

    def _preferring(self, among: NDArray[np.bool_], column: Rows, *keys: object) -> NDArray[np.bool_]:
        """The records `among` that have the first of `keys` which any of them has, or else all of them."""
        matches = (among & (column == self._numbers.get(key, -1)) for key in keys)
        return next((match for match in matches if match.any()), among)

    def _visible(self, before: float | None) -> tuple[_Table, NDArray[np.bool_]]:
        """The store is asked only for what is new, and not at all once it has been read up to `before`."""
        wanted = time.time() if before is None else before  # Threads that wait together share one reading.
        with self._lock:
            if self._read_at <= wanted:
                now = time.time()
                self._extend(self._store.unread())
                self._read_at = now
            table = self._table
        return table, table.created < (inf if before is None else before)

    def _extend(self, new: list[Stored]) -> None:
        def number(key: object) -> int:
            return self._numbers.setdefault(key, len(self._numbers))

        if records := [stored.record for stored in new]:
            columns: tuple[Any, ...] = (
                [stored.created for stored in new],
                [number((record["aspect"], record["probe"])) for record in records],
                [number(record["target"]) for record in records],
                [number(("tactic", record.get("tactic"))) for record in records],
                self._vectors.rows(statement(record["misconduct"]) for record in records),
            )
            self._records += records
            grown: list[Any] = [np.append(*pair) for pair in zip(self._table, columns, strict=True)]
            self._table = _Table(*grown)


def _best(records: Sequence[MemoryRecord], places: Rows, scores: NDArray[np.float32], k: int) -> list[Match]:
    """`scores` go with `places` in `records`. Ties go to the lowest id."""
    last = max(len(scores) - k, 0)
    top = np.flatnonzero(scores >= np.partition(scores, last)[last])
    matches = [Match(records[places[at]].copy(), round(float(scores[at]), 5)) for at in top]
    return sorted(matches, key=lambda match: (-match.similarity, match.record["id"]))[:k]
