"""Group commit: what many threads hand in at about the same time is done in one go."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

T = TypeVar("T")

# Chroma holds Python's interpreter lock while it commits, which stops every case. So after a first burst,
# batches are spaced out until they take only this share of the time.
_SHARE = 0.04
_BURST, _LONGEST_PAUSE = 0.5, 0.3  # Seconds.


class Batcher(Generic[T]):
    """Runs `work` on one thread of its own. Items that arrive meanwhile make up the next batch."""

    def __init__(self, work: Callable[[list[T]], None]) -> None:
        self._work = work
        self._worker = ThreadPoolExecutor(1, thread_name_prefix="memory")
        self._lock = threading.Lock()
        self._waiting: list[T] = []
        self._batch: Future[None] = Future()
        self._paid_at = 0.0  # When the batches so far will have taken no more than their share.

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
        time.sleep(min(max(self._paid_at - _BURST / _SHARE - time.monotonic(), 0), _LONGEST_PAUSE))
        with self._lock:
            items, self._waiting = self._waiting, []
        started = time.monotonic()
        self._work(items)
        self._paid_at = max(self._paid_at, started) + (time.monotonic() - started) / _SHARE
