"""Works through items side by side, in threads that Ctrl-C does not have to wait for."""

import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import copy_context

from ali_agent.runs.job import Item

_TICK = 0.25
_GRACE = 1.0


def side_by_side(
    items: Iterable[Item],
    work: Callable[[Item], None],
    *,
    threads: int,
    halt: Callable[[BaseException], None],
    tick: Callable[[], None],
) -> None:
    """The first exception is told to `halt`, and is raised once the items in flight have ended.

    `items` may wait for earlier items to end before it gives the next.
    """
    waiting, taking = iter(items), threading.Lock()
    failures: list[BaseException] = []

    def fail(error: BaseException) -> None:
        failures.append(error)
        halt(failures[0])

    def take() -> Item | None:
        with taking:
            item = None if failures else next(waiting, None)
        return None if failures else item

    def take_turns() -> None:
        try:
            while (item := take()) is not None:
                work(item)
        except BaseException as error:  # noqa: BLE001 - It is raised below, in the caller's thread.
            fail(error)

    workers = [
        # Each gets a copy of the context, so that the caller's LangChain callbacks see every case.
        threading.Thread(target=copy_context().run, args=(take_turns,), daemon=True)
        for _ in range(threads)
    ]
    try:
        for worker in workers:
            worker.start()
        for worker in workers:
            while worker.is_alive():
                worker.join(_TICK)
                tick()
    except BaseException as error:
        fail(error)
        deadline = time.monotonic() + _GRACE  # Replies that are about to land still reach the journal.
        for worker in workers:
            with suppress(RuntimeError):  # It had not started.
                worker.join(max(0, deadline - time.monotonic()))
        raise
    if failures:
        raise failures[0]


@contextmanager
def watching(event: threading.Event, react: Callable[[], None]) -> Iterator[None]:
    """Calls `react` once if `event` is set before the block ends."""
    ended = threading.Event()

    def watch() -> None:
        while not ended.is_set():
            if event.wait(_TICK) and not ended.is_set():
                return react()

    if event.is_set():
        react()
    else:
        threading.Thread(target=watch, daemon=True).start()
    try:
        yield
    finally:
        ended.set()
