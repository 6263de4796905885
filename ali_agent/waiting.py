"""Tells the user, on standard error, what a long wait is for."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

_FIRST_LINE_AFTER = 2.0  # Seconds.
_LINE_EVERY = 10.0


@dataclass
class Wait:
    """The work sets `done` to the share of it that is finished, if it can tell."""

    done: float | None = None


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextmanager
def waiting(what: str) -> Iterator[Wait]:
    """A block that ends quickly prints nothing. Whole lines suit both a log and a progress bar beneath."""
    wait, ended, started = Wait(), threading.Event(), time.monotonic()

    def report() -> None:
        pause = _FIRST_LINE_AFTER
        while not ended.wait(pause):
            share = "" if wait.done is None else f"{wait.done:.0%} after "
            say(f"{what}: {share}{time.monotonic() - started:.0f} s")
            pause = _LINE_EVERY

    threading.Thread(target=report, daemon=True).start()
    try:
        yield wait
    finally:
        ended.set()
