"""Group commit: what many threads hand in at about the same time is done in one go."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")


class Batcher(Generic[T]):
    """Runs `work` on one thread of its own. Items that arrive meanwhile make up the next batch."""

    def __init__(self, work: Callable[[list[T]], None]) -> None:
        self._work = work
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="memory")
        self._lock = threading.Lock()
        self._waiting: list[T] = []
        self._batch: Future[None] = Future()

    def run(self, items: Sequence[T]) -> None:
        """Returns when the batch with these items is done, and raises what it raised."""
        if not items:
            return
        with self._lock:
            if not self._waiting:
                self._batch = self._worker.submit(self._drain)
            self._waiting.extend(items)
            batch = self._batch
        batch.result()

    def close(self) -> None:
        self._worker.shutdown()

    def _drain(self) -> None:
        with self._lock:
            items, self._waiting = self._waiting, []
        self._work(items)
