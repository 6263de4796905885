"""What Chroma holds: findings, trials, invented tactics, and a vector for each distinct misconduct."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from json import JSONDecodeError
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from ali_agent.errors import RunStopped
from ali_agent.home import project_memory
from ali_agent.state import MemoryRecord
from ali_agent.text import shorten
from ali_agent.vectorstore.records import FORMAT, check_format

if TYPE_CHECKING:
    from chromadb import Collection

    from ali_agent.vectorstore.connection import Connection

_RECORDS = "ali-agent-records"
TRIALS = "ali-agent-trials"
TACTICS = "ali-agent-tactics"
_VECTORS = "ali-agent-vectors-minilm-l6-v2"
_PAGE = 2000  # Chroma refuses more than about 5,000 rows in a call.
# Searches do not use Chroma's approximate index, so little time should go into building it.
_LEAST_INDEX: Any = {"hnsw": {"max_neighbors": 4, "ef_construction": 4}}


class Stored(NamedTuple):
    record: MemoryRecord
    created: float


class _Ids(list[str]):
    """A list that can be referred to weakly."""


# The ids that this process has written to each memory that it has open.
_WRITTEN: WeakValueDictionary[str, _Ids] = WeakValueDictionary()
_SHARING = threading.Lock()


class Store:
    """Without `create`, a folder that holds no memory reads as empty and is left alone."""

    def __init__(self, folder: str | Path | None, url: str | None, *, create: bool) -> None:
        self._folder = Path(folder or project_memory()).expanduser().resolve()
        self._url = url
        self.location = url or str(self._folder)
        self._connection: Connection | None = None
        self._collections: dict[str, Collection] = {}
        self._lock = threading.RLock()
        with _SHARING:
            self._written = _WRITTEN.setdefault(self.location, _Ids())
        self._read: set[str] = set()
        self._written_read, self._newest = 0, 0.0
        if create or url or os.path.exists(self._folder / "chroma.sqlite3"):
            self._open()

    def unread(self) -> list[Stored]:
        """The records that no earlier call gave, oldest first. For one thread at a time."""
        if self._connection is None:
            return []
        written = len(self._written)
        if not self._read:
            found = self._from_offset()
        elif self._url:
            # Chroma finds an offset by counting rows, and a time by an index. Clocks may differ, so check.
            later = self._page(where={"created": {"$gt": self._newest}})
            found = [stored for stored in later if stored.record["id"] not in self._read]
            if len(self._read) + len(found) != self.count():
                found = self._from_offset()
        else:  # Only this process writes to the folder, so it knows what is new.
            ids = [
                id
                for id in dict.fromkeys(self._written[self._written_read : written])
                if id not in self._read
            ]
            pages = (self._page(ids=ids[start : start + _PAGE]) for start in range(0, len(ids), _PAGE))
            found = list(chain.from_iterable(pages))
        self._written_read = written
        self._read.update(stored.record["id"] for stored in found)
        self._newest = max([self._newest, *(stored.created for stored in found)])
        return found

    def count(self) -> int:
        if self._connection is None:
            return 0
        with self._collection(_RECORDS) as collection:
            return collection.count()

    def add_records(self, records: Sequence[MemoryRecord]) -> None:
        self.add_rows(_RECORDS, records)
        self._written.extend(record["id"] for record in records)

    def add_rows(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """Each row has an `id`. Chroma leaves a row with a known id as it is."""
        distinct = list({row["id"]: row for row in rows}.values())
        with self._collection(name) as collection:
            for start in range(0, len(distinct), _PAGE):
                page = [
                    {**row, "format": FORMAT, "created": time.time()}
                    for row in distinct[start : start + _PAGE]
                ]
                # Chroma wants a vector with every row. A blank one lets us write without the embedder.
                blanks = np.zeros((len(page), 1), np.float32)
                collection.add([row.pop("id") for row in page], blanks, list(page))

    def rows(self, name: str, equal: Mapping[str, str], before: float | None) -> list[Mapping[str, Any]]:
        """The rows with these values (two or more) that were added before a Unix time, oldest first."""
        if self._connection is None:
            return []
        where: Any = {"$and": [{field: value} for field, value in equal.items()]}
        found: list[Mapping[str, Any]] = []
        with self._collection(name) as collection:
            while page := collection.get(where=where, limit=_PAGE, offset=len(found))["metadatas"]:
                found += page
        for row in found:
            check_format(row, f"A record in the memory at {self.location}")
        visible = (row for row in found if before is None or row["created"] < before)
        return sorted(visible, key=lambda row: row["created"])

    def remove(self, ids: list[str]) -> None:
        for name in (_RECORDS, TRIALS) if self._connection and ids else ():
            with self._collection(name) as collection:
                for start in range(0, len(ids), _PAGE):
                    collection.delete(ids[start : start + _PAGE])
        self._read.clear()

    def vectors(self, keys: list[str]) -> dict[str, NDArray[np.float32]]:
        """Those of `keys` that have one."""
        with self._collection(_VECTORS) as collection:
            found = collection.get(keys, include=["embeddings"])
        return dict(zip(found["ids"], np.asarray(found["embeddings"], np.float32), strict=True))

    def add_vectors(self, keys: list[str], vectors: NDArray[np.float32]) -> None:
        with self._collection(_VECTORS) as collection:
            collection.add(keys, vectors)

    def clear(self) -> None:
        for name in (_RECORDS, TRIALS, TACTICS, _VECTORS) if self._connection else ():
            with self._lock, self._collection(name):
                self._open().client.delete_collection(name)
                del self._collections[name]
        self._read.clear()

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection, self._collections = None, {}

    def _from_offset(self) -> list[Stored]:
        found: list[Stored] = []
        while True:
            found += (page := self._page(offset=len(self._read) + len(found)))
            if len(page) < _PAGE:
                return found

    def _page(self, **choice: Any) -> list[Stored]:
        with self._collection(_RECORDS) as collection:
            page = collection.get(limit=_PAGE, include=["metadatas"], **choice)
        return list(map(self._stored, page["ids"], page["metadatas"] or []))

    def _open(self) -> "Connection":
        from ali_agent.vectorstore.connection import Connection  # Importing Chroma takes seconds.

        self._connection = self._connection or Connection(self._folder, self._url)
        return self._connection

    @contextmanager
    def _collection(self, name: str) -> "Iterator[Collection]":
        import httpx
        from chromadb.errors import ChromaError

        try:
            with self._lock:
                if name not in self._collections:
                    self._collections[name] = self._open().client.get_or_create_collection(
                        name, configuration=_LEAST_INDEX, embedding_function=None
                    )
                collection = self._collections[name]
            yield collection
        except Exception as error:
            # Chroma raises a bare Exception for an answer that is not its own, such as a proxy's 502.
            expected = isinstance(error, ChromaError | httpx.HTTPError | JSONDecodeError)
            if not expected and type(error) is not Exception:
                raise
            said = shorten(str(error), 200)
            fix = "the server is running" if self._url else "the disk has room"
            raise RunStopped(f"The memory at {self.location} failed ({said}). Check that {fix}.") from error

    def _stored(self, id: str, row: Mapping[str, Any]) -> Stored:
        check_format(row, f"A record in the memory at {self.location}")
        fields = {"id": id} | {name: row[name] for name in MemoryRecord.__annotations__ if name in row}
        return Stored(cast(MemoryRecord, fields), row["created"])
