"""Calls in threads that never hold up the program's exit, as an executor's do after Ctrl-C."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from functools import cache
from typing import Any, TypeVar

from ali_agent.compute import fulfil
from ali_agent.models.faults import TimedOut, from_exception

T = TypeVar("T")


def in_background(function: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    threading.Thread(target=fulfil, args=(function, future), daemon=True).start()
    return future


def call_foreign(function: Callable[[], T], timeout: float) -> T:
    """Call code that is not ours. It is abandoned after `timeout`, and what it raises becomes a fault.

    The new thread also hides our graph's context variables, so that a LangGraph app is not run as a subgraph.
    """
    future = in_background(function)
    if not wait([future], timeout).done:
        raise TimedOut(timeout)
    if error := future.exception():
        raise from_exception(error) from None
    return future.result()


def awaited(coroutine: Coroutine[Any, Any, T]) -> T:
    """All coroutines share one loop, because async clients are tied to the loop that they first ran in."""
    with _STARTING:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(coroutine, loop).result()


_STARTING = threading.Lock()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    in_background(loop.run_forever)
    return loop
