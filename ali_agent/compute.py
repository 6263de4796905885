"""The one thread on which torch works.

Each thread that calls torch gets an OpenMP team of its own. Once the teams outnumber the cores, they sleep
between operations rather than spin, and a small model spends much of its time waking them.
"""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeVar

T = TypeVar("T")

_JOBS: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
_STARTED = threading.Lock()


def computed(work: Callable[[], T]) -> T:
    """Does `work` in its turn, and returns or raises what it does."""
    if _STARTED.acquire(blocking=False):
        threading.Thread(target=_serve, name="torch", daemon=True).start()
    result: Future[T] = Future()
    _JOBS.put((work, result))
    return result.result()


def _serve() -> None:
    while True:
        fulfil(*_JOBS.get())


def fulfil(work: Callable[[], T], result: Future[T]) -> None:
    """Gives `result` what `work` returns or raises."""
    try:
        result.set_result(work())
    except BaseException as error:  # noqa: BLE001 - It is raised in the caller's thread.
        result.set_exception(error)
