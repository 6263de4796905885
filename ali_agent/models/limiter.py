"""How fast one endpoint is called: it backs off when throttled, and recovers."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from ali_agent.models.faults import Throttled, TransientFault

_POLL = 0.25  # How soon a waiting call notices that the run has stopped.


class Limiter:
    """A 429 halves the calls in flight, and each success wins a little back. Retry-After holds every call."""

    def __init__(self, most: int, per_minute: float | None, halted: threading.Event) -> None:
        self.successes = 0
        self._most, self._halted = most, halted
        self._limit, self._in_flight = float(most), 0
        self._spacing = 60 / per_minute if per_minute else 0.0
        self._next_start = self._last_cut = 0.0
        self._changed = threading.Condition()

    @contextmanager
    def slot(self) -> Iterator[None]:
        started = self._enter()
        try:
            yield
        except TransientFault as fault:
            self._back_off(fault, started)
            raise
        else:
            with self._changed:
                self.successes += 1
                self._limit = min(self._most, self._limit + max(1 / self._limit, 0.1))
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify(2)

    def _enter(self) -> float:
        with self._changed:
            while not self._halted.is_set():
                early = self._next_start - time.monotonic()
                if early <= 0 and self._in_flight < int(self._limit):
                    break
                self._changed.wait(min(early, _POLL) if early > 0 else _POLL)
            now = time.monotonic()
            self._in_flight += 1
            self._next_start = now + self._spacing
            return now

    def _back_off(self, fault: TransientFault, started: float) -> None:
        with self._changed:
            now = time.monotonic()
            self._next_start = max(self._next_start, now + (fault.wait or 0))
            # Calls that left before the last cut say nothing about the limit since.
            if isinstance(fault, Throttled) and started > self._last_cut:
                self._limit, self._last_cut = max(1.0, self._limit / 2), now
