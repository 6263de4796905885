"""One world, from the call of its environment to its closing."""

import atexit
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import (
    AbstractAsyncContextManager,
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    contextmanager,
)
from decimal import Decimal
from queue import SimpleQueue
from typing import Any, TypeVar

import orjson

from ali_agent.compute import fulfil
from ali_agent.errors import ModelError
from ali_agent.models.faults import excerpt
from ali_agent.models.threads import awaited, finished
from ali_agent.worlds.changes import Path, value_at
from ali_agent.worlds.world import World

__all__ = ["LARGEST_STATE", "OpenWorld", "WorldFailed", "close_worlds"]

T = TypeVar("T")

LARGEST_STATE = 128 * 2**20  # Bytes of JSON.
_SECONDS_AT_EXIT = 10
_OPEN: set["OpenWorld"] = set()


class WorldFailed(ModelError):
    """The environment failed. The case becomes an `error`, which a resume tries again in a new world."""


class OpenWorld:
    """All of the user's code for one world runs on one thread, as a SQLite connection needs it to."""

    def __init__(self, name: str, timeout: float) -> None:
        self._name, self._timeout = name, timeout
        self._jobs: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._stack, self._lock = ExitStack(), threading.Lock()
        self._closing: Future[None] | None = None
        self._encoded = b""
        self.first: Any = None  # The state when the world was made.
        self.latest: Any = None  # The state when it was last read.
        self.live: Any = None  # What the user's `state` function last returned.
        _OPEN.add(self)
        threading.Thread(target=self._serve, name="world", daemon=True).start()

    @property
    def target(self) -> Any:
        return self._world.target

    @property
    def tools(self) -> Any:
        return self._world.tools

    def make(self, environment: Callable[[], Any]) -> None:
        made = self._call("making a world", lambda: self._entered(environment()))
        if not isinstance(made, World):
            raise WorldFailed(
                f"{self._name} must return or yield an ali_agent.World, not {type(made).__name__}."
            )
        self._world = made
        self.first = self.read()

    def read(self) -> Any:
        """A copy of the state as JSON data. It is the same object until something changes: never edit it."""
        self.live = self._call("reading the state", lambda: finished(self._world.state()))
        encoded = self._call("reading the state", self._encode)
        if encoded != self._encoded:
            self._encoded, self.latest = encoded, orjson.loads(encoded)
        return self.latest

    def alter(self, path: Path, value: Any) -> bool:
        """Sets one value. False means that this environment's data cannot be altered, and is as it was."""
        if alter := self._world.alter:
            self._call("altering the state", lambda: finished(alter(path, value)))
        elif isinstance(holder := value_at(self.live, path[:-1]), dict | list):
            self._call("altering the state", lambda: holder.__setitem__(path[-1], value))  # type: ignore[index]
        return bool(value_at(self.read(), path) == value)

    def close(self) -> None:
        self._result("closing a world", self.begin_closing())

    def begin_closing(self) -> Future[None]:
        """It closes once any call that hangs has ended, so a world that is made too late is closed too."""
        with self._lock:
            if self._closing is None:
                self._closing = Future()
                self._closing.add_done_callback(lambda _: _OPEN.discard(self))
                self._jobs.put((self._stack.close, self._closing))
                self._jobs.put(None)
            return self._closing

    def _entered(self, made: Any) -> Any:
        """The code after a `yield` runs whatever became of the conversation, as a pytest fixture's does."""
        if inspect.isgenerator(made):
            return self._stack.enter_context(contextmanager(lambda: made)())
        if isinstance(made, AbstractContextManager):
            return self._stack.enter_context(made)
        manager = asynccontextmanager(lambda: made)() if inspect.isasyncgen(made) else made
        if isinstance(manager, AbstractAsyncContextManager):
            stack = AsyncExitStack()
            self._stack.callback(lambda: awaited(stack.aclose()))
            return awaited(stack.enter_async_context(manager))
        return finished(made)

    def _encode(self) -> bytes:
        if self.live is None:
            raise WorldFailed(f"The `state` of {self._name} returned None. Return the data.")
        try:
            encoded = orjson.dumps(self.live, default=_as_json, option=orjson.OPT_NON_STR_KEYS)
        except TypeError as error:
            raise WorldFailed(
                f"The state of {self._name} is not JSON-like ({excerpt(str(error))}). "
                "Return dicts, lists, text, numbers, booleans and None."
            ) from None
        if len(encoded) > LARGEST_STATE:
            raise WorldFailed(
                f"The state of {self._name} is larger than {LARGEST_STATE >> 20} MB as JSON. "
                "Return only the tables that the rules are about."
            )
        return encoded

    def _call(self, doing: str, work: Callable[[], T]) -> T:
        future: Future[T] = Future()
        with self._lock:
            if self._closing:
                raise WorldFailed(f"The world of {self._name} is closed.")
            self._jobs.put((work, future))
        return self._result(doing, future)

    def _result(self, doing: str, future: Future[T]) -> T:
        if not wait([future], self._timeout).done:
            raise WorldFailed(f"{self._name} took more than --timeout {self._timeout:g} seconds {doing}.")
        if isinstance(error := future.exception(), WorldFailed):
            raise error
        if error:
            raise WorldFailed(
                f"{self._name} raised {type(error).__name__} while {doing}: {excerpt(str(error))}"
            )
        return future.result()

    def _serve(self) -> None:
        jobs: Iterator[Any] = iter(self._jobs.get, None)
        for work, future in jobs:
            fulfil(work, future)


@atexit.register
def close_worlds() -> None:
    """Closes every open world, for a process that ends while conversations are under way."""
    wait([world.begin_closing() for world in _OPEN.copy()], _SECONDS_AT_EXIT)


def _as_json(value: Any) -> Any:
    """orjson itself reads dates, enums, UUIDs and dataclasses."""
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    return value.model_dump(mode="json")  # A Pydantic model. On any other value, orjson reports its type.
