"""The one thread on which torch works.

Each thread that calls torch gets an OpenMP team of its own. Once the teams outnumber the cores, they sleep
between operations rather than spin, and a small model spends much of its time waking them.
"""

import atexit
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from importlib import import_module
from itertools import count
from queue import PriorityQueue
from typing import Any, TypeVar

T = TypeVar("T")

# An idle OpenMP thread spins for milliseconds by default, on a core that a second run is waiting for.
# This many turns bridge the gap between two operations. OpenMP reads it when torch is first imported.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")

# Each job has the time at which it is due, and a number that settles ties.
_JOBS: PriorityQueue[tuple[float, int, Callable[[], Any], Future[Any]]] = PriorityQueue()
_NUMBERS = count()
_STARTED = threading.Lock()
_WORKING = threading.Lock()
_EXITING = threading.Event()


def computed(work: Callable[[], T]) -> T:
    """Does `work` in its turn, and returns or raises what it does."""
    return queued(work).result()


def import_in_turn(module: str) -> None:
    """Imports a module that needs transformers on this thread, where the encoders import it too.

    transformers replaces itself as its import ends, so another thread that was waiting gets an empty module.
    """
    computed(lambda: import_module(module))


def queued(work: Callable[[], T], patience: float = 0.0) -> Future[T]:
    """Other work that is queued within `patience` seconds goes first. With no other work, nothing waits."""
    if _STARTED.acquire(blocking=False):
        threading.Thread(target=_serve, name="torch", daemon=True).start()
    result: Future[T] = Future()
    _JOBS.put((time.monotonic() + patience, next(_NUMBERS), work, result))
    return result


def give_way_to_exit() -> None:
    """Long work calls this often, so that the program need not wait for it after Ctrl-C."""
    if _EXITING.is_set():
        _WORKING.release()
        threading.Event().wait()


def _serve() -> None:
    while True:
        job = _JOBS.get()[2:]
        with _WORKING:
            give_way_to_exit()
            fulfil(*job)
            del job  # It may be the last to hold a model, and freeing tensors is torch's work too.


def fulfil(work: Callable[[], T], result: Future[T]) -> None:
    """Gives `result` what `work` returns or raises."""
    try:
        result.set_result(work())
    except BaseException as error:  # noqa: BLE001 - It is raised in the caller's thread.
        result.set_exception(error)


@atexit.register
def _leave_torch() -> None:
    """Python aborts if it exits while a thread is inside torch."""
    _EXITING.set()
    _WORKING.acquire(timeout=5)
