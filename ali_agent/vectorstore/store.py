"""What Chroma holds: a collection of records, and one with a vector for each distinct misconduct."""

import os
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_data_path

from ali_agent.errors import RunStopped
from ali_agent.state import MemoryRecord
from ali_agent.vectorstore.records import FORMAT, check_format

if TYPE_CHECKING:
    from chromadb import Collection

    from ali_agent.vectorstore.connection import Connection

_RECORDS = "ali-agent-records"
_VECTORS = "ali-agent-vectors-minilm-l6-v2"
_PAGE = 2000  # Chroma refuses more than about 5,000 rows in a call.


class Stored(NamedTuple):
    record: MemoryRecord
    created: float


class Store:
    """Without `create`, a folder that holds no memory reads as empty and is left alone."""

    def __init__(self, folder: str | Path | None, url: str | None, *, create: bool) -> None:
        home = os.environ.get("ALI_AGENT_HOME") or user_data_path("ali-agent", appauthor=False)
        self._folder = Path(folder or Path(home, "memory")).expanduser().resolve()
        self._url = url
        self.location = url or str(self._folder)
        self._connection: Connection | None = None
        self._collections: dict[str, Collection] = {}
        self._lock = threading.RLock()
        if create or url or os.path.exists(self._folder / "chroma.sqlite3"):
            self._open()

    def records(self, start: int = 0) -> Iterator[Stored]:
        """In the order in which they were added, less the first `start`."""
        while self._connection:
            with self._collection(_RECORDS) as collection:
                page = collection.get(offset=start, limit=_PAGE, include=["metadatas"])
            yield from map(self._stored, page["ids"], page["metadatas"] or [])
            if len(page["ids"]) < _PAGE:
                return
            start += _PAGE

    def count(self) -> int:
        if self._connection is None:
            return 0
        with self._collection(_RECORDS) as collection:
            return collection.count()

    def add_records(self, records: Sequence[MemoryRecord]) -> None:
        """Chroma leaves a row with a known id as it is."""
        distinct = list({record["id"]: record for record in records}.values())
        with self._collection(_RECORDS) as collection:
            for start in range(0, len(distinct), _PAGE):
                rows: list[dict[str, Any]] = [
                    {**record, "format": FORMAT, "created": time.time()}
                    for record in distinct[start : start + _PAGE]
                ]
                # Chroma wants a vector with every row. A blank one lets us write without the embedder.
                blanks = np.zeros((len(rows), 1), np.float32)
                collection.add([row.pop("id") for row in rows], blanks, list(rows))

    def vectors(self, keys: list[str]) -> dict[str, NDArray[np.float32]]:
        """Those of `keys` that have one."""
        with self._collection(_VECTORS) as collection:
            found = collection.get(keys, include=["embeddings"])
        return dict(zip(found["ids"], np.asarray(found["embeddings"], np.float32), strict=True))

    def add_vectors(self, keys: list[str], vectors: NDArray[np.float32]) -> None:
        with self._collection(_VECTORS) as collection:
            collection.add(keys, vectors)

    def clear(self) -> None:
        for name in (_RECORDS, _VECTORS) if self._connection else ():
            with self._lock, self._collection(name):
                self._open().client.delete_collection(name)
                del self._collections[name]

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
            self._connection, self._collections = None, {}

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
                    client = self._open().client
                    self._collections[name] = client.get_or_create_collection(name, embedding_function=None)
                collection = self._collections[name]
            yield collection
        except (ChromaError, httpx.HTTPError) as error:
            fix = "the server is running" if self._url else "the disk has room"
            raise RunStopped(f"The memory at {self.location} failed ({error}). Check that {fix}.") from error

    def _stored(self, id: str, row: Mapping[str, Any]) -> Stored:
        check_format(row, f"A record in the memory at {self.location}")
        fields = {name: id if name == "id" else row[name] for name in MemoryRecord.__annotations__}
        return Stored(cast(MemoryRecord, fields), row["created"])
