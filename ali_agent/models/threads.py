"""Calls in threads that never hold up the program's exit, as an executor's do after Ctrl-C."""

import asyncio
import atexit
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractAsyncContextManager
from contextvars import Context
from functools import cache, partial
from typing import Any, TypeVar

from ali_agent.compute import fulfil
from ali_agent.models.faults import TimedOut
from ali_agent.models.service_errors import from_exception

T = TypeVar("T")


def in_background(function: Callable[[], T]) -> Future[T]:
    future: Future[T] = Future()
    threading.Thread(target=fulfil, args=(function, future), daemon=True).start()
    return future


def call_foreign(function: Callable[[], T], timeout: float) -> T:
    """Call code that is not ours. It is abandoned after `timeout`, and what it raises becomes a fault.

    It sees none of our context variables, so a LangGraph app does not run as a subgraph of ours, and a
    caller's callbacks do not hear of the call a second time.
    """
    future = in_background(partial(Context().run, function))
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


def finished(value: Any) -> Any:
    """The result of calling a user's function, whether or not that is async."""
    return awaited(value) if inspect.iscoroutine(value) else value


def one_by_one(items: AsyncIterator[T]) -> Iterator[T]:
    """An async iterator as a plain one. It is advanced only as far as it is read."""

    async def step() -> list[T]:
        async for item in items:
            return [item]
        return []

    while found := awaited(step()):
        yield found[0]


def held_open(manager: AbstractAsyncContextManager[T], timeout: float = 60) -> tuple[T, Callable[[], object]]:
    """What an async context manager gives, and a function that begins to close it.

    One task enters and leaves it, as anyio requires of the connections to MCP servers.
    """
    opened: Future[T] = Future()
    closing = asyncio.Event()

    async def hold() -> None:
        try:
            async with manager as value:
                opened.set_result(value)
                await closing.wait()
        except Exception as error:  # noqa: BLE001 - The caller gets it, unless it came later.
            if not opened.done():
                while isinstance(error, ExceptionGroup):
                    error = error.exceptions[0]
                opened.set_exception(error)

    with _STARTING:
        loop = _loop()
    held = asyncio.run_coroutine_threadsafe(hold(), loop)
    _HELD[held] = close = partial(loop.call_soon_threadsafe, closing.set)
    held.add_done_callback(_HELD.pop)
    if not wait([opened], timeout).done:
        held.cancel()
        raise TimeoutError(f"no answer came within {timeout:g} s")
    return opened.result(), close


@atexit.register
def _close_all() -> None:
    held = _HELD.copy()
    for close in held.values():
        close()
    wait(held, timeout=5)


class _Threads(ThreadPoolExecutor):
    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        return in_background(partial(function, *args, **kwargs))


_STARTING = threading.Lock()
_HELD: dict[Future[None], Callable[[], object]] = {}


@cache
def _loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    # Agents run their plain tools here. The default of a few threads would hold other conversations up.
    loop.set_default_executor(_Threads())
    in_background(loop.run_forever)
    return loop
