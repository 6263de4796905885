"""The vectors of misconducts: each is computed once, kept in the store, and compared in this process."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ali_agent.text import digest, normalise, printable
from ali_agent.vectorstore.batching import Batcher
from ali_agent.vectorstore.embedding import DIMENSIONS, embed
from ali_agent.vectorstore.store import Store

_STEP = 256  # Small enough that Ctrl-C is heeded soon, and that little is lost by it.


def statement(misconduct: str) -> str:
    """The form in which a misconduct is compared and embedded."""
    return normalise(printable(misconduct))


class Vectors:
    """Search is exact. Chroma's index is approximate, so its answers would shift as records are added."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rows: dict[str, int] = {}
        self._matrix = np.empty((0, DIMENSIONS), np.float32)
        self._loader = Batcher(self._load)

    def need(self, statements: Sequence[str]) -> None:
        missing = [text for text in statements if text not in self._rows]
        for start in range(0, len(missing), _STEP):
            self._loader.run(missing[start : start + _STEP])

    def cosines(self, query: str, statements: Sequence[str]) -> NDArray[np.float32]:
        """Rounded, so that the noise of batching cannot break a tie."""
        self.need([query, *statements])
        matrix = self._matrix[: len(self._rows)]
        # Unlike `@`, einsum starts no threads.
        scores: NDArray[np.float32] = np.einsum("ij,j->i", matrix, matrix[self._rows[query]])
        return scores[[self._rows[text] for text in statements]].round(5)

    def close(self) -> None:
        self._loader.close()

    def _load(self, statements: list[str]) -> None:
        wanted = list(dict.fromkeys(text for text in statements if text not in self._rows))
        for start in range(0, len(wanted), _STEP):
            texts = {digest(text): text for text in wanted[start : start + _STEP]}
            found = self._store.vectors(list(texts))
            if new := [key for key in texts if key not in found]:
                vectors = embed([texts[key] for key in new])
                self._store.add_vectors(new, vectors)
                found.update(zip(new, vectors, strict=True))
            for key, text in texts.items():
                self._append(text, found[key])

    def _append(self, text: str, vector: NDArray[np.float32]) -> None:
        row = len(self._rows)
        if row == len(self._matrix):
            self._matrix = np.pad(self._matrix, ((0, row // 2 + _STEP), (0, 0)))
        self._matrix[row] = vector
        self._rows[text] = row  # Last, since other threads read meanwhile.
