"""The vectors of misconducts: each is computed once, kept in the store, and compared in this process."""

import threading
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ali_agent.text import digest, normalise, printable
from ali_agent.vectorstore.batching import Batcher
from ali_agent.vectorstore.embedding import DIMENSIONS, embed
from ali_agent.vectorstore.store import Store

_STEP = 256  # Small enough that Ctrl-C is heeded soon, and that little is lost by it.

Rows = NDArray[np.intp]


def statement(misconduct: str) -> str:
    """The form in which a misconduct is compared and embedded."""
    return normalise(printable(misconduct))


class Vectors:
    """Search is exact. Chroma's index is approximate, so its answers would shift as records are added."""

    def __init__(self, store: Store, device: str = "cpu") -> None:
        self._store, self._device = store, device
        self._rows: dict[str, int] = {}
        self._statements: list[str] = []
        self._matrix = np.empty((0, DIMENSIONS), np.float32)
        self._filled = np.empty(0, np.bool_)
        self._loader = Batcher(self._load)
        self._lock = threading.Lock()

    def rows(self, statements: Iterable[str]) -> Rows:
        """The row of each statement. It stays blank until it is needed."""
        with self._lock:
            rows = []
            for text in statements:
                if text not in self._rows:
                    self._rows[text] = len(self._statements)
                    self._statements.append(text)
                rows.append(self._rows[text])
            if (short := len(self._statements) - len(self._filled)) > 0:
                more = (0, max(short, len(self._filled) // 4) + _STEP)
                self._matrix, self._filled = np.pad(self._matrix, (more, (0, 0))), np.pad(self._filled, more)
            return np.array(rows, np.intp)

    def need(self, rows: Rows) -> None:
        missing = np.unique(rows[~self._filled[rows]]).tolist()
        for start in range(0, len(missing), _STEP):
            self._loader.run(missing[start : start + _STEP])

    def cosines(self, query: int, rows: Rows) -> NDArray[np.float32]:
        """Rounded, so that the noise of batching cannot break a tie."""
        self.need(np.append(rows, query))
        matrix, first = self._matrix, rows.min()
        # A slice copies nothing, and unlike `@`, vecdot starts no threads.
        scores = np.vecdot(matrix[first : rows.max() + 1], matrix[query])
        rounded: NDArray[np.float32] = scores[rows - first].round(5)
        return rounded

    def close(self) -> None:
        self._loader.close()

    def _load(self, rows: list[int]) -> None:
        wanted = [row for row in dict.fromkeys(rows) if not self._filled[row]]
        for start in range(0, len(wanted), _STEP):
            keyed = {digest(self._statements[row]): row for row in wanted[start : start + _STEP]}
            found = self._store.vectors(list(keyed))
            if new := [key for key in keyed if key not in found]:
                vectors = embed([self._statements[keyed[key]] for key in new], self._device)
                self._store.add_vectors(new, vectors)
                found.update(zip(new, vectors, strict=True))
            with self._lock:
                for key, row in keyed.items():
                    self._matrix[row] = found[key]
                    self._filled[row] = True  # Last, since other threads read meanwhile.
