"""Makes a fresh world for each conversation, from the user's function or an application's addresses."""

import inspect
import json
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any

from ali_agent.errors import InputError
from ali_agent.models import imported
from ali_agent.settings import Settings
from ali_agent.state import Change
from ali_agent.worlds.app import app_environment
from ali_agent.worlds.changes import ABSENT, changes_between, spelled_path, value_at
from ali_agent.worlds.opened import OpenWorld, WorldFailed

__all__ = ["Environment", "environment_for"]

_OFFERED = ("conversation_id", "facts", "guard")
# Runs that name the same environment share it, so that they too take turns where they must.
_SHARED: dict[object, "Environment"] = {}
_SHARING = threading.Lock()


class Environment:
    """`make` returns or yields a World. It may take `conversation_id`, `facts` and `guard`."""

    def __init__(self, name: str, make: Callable[..., Any], timeout: float) -> None:
        self.name, self._make, self._timeout = name, make, timeout
        try:
            signature = inspect.signature(make)
            self._takes = [each for each in _OFFERED if each in signature.parameters]
            signature.bind(**dict.fromkeys(self._takes))
        except (TypeError, ValueError):
            raise InputError(
                f"{name} must be a function that returns or yields an ali_agent.World. "
                "It may take `conversation_id`, `facts` and `guard`, and must need nothing else."
            ) from None
        self.has_target = self.has_tools = False  # What its worlds bring, known after `check`.
        self._side_by_side: bool | None = None
        self._checking, self._turn = threading.Lock(), threading.Lock()
        # The latest changes that a conversation made, by the facts from which its world was built.
        self._left_behind: dict[str, list[Change]] = {}

    def takes(self, parameter: str) -> bool:
        return parameter in self._takes

    def check(self) -> None:
        """Makes two worlds and reads them, so that a broken environment raises InputError before any call."""
        with self._checking:
            if self._side_by_side is not None:
                return
            try:
                with self._world("check-1", "", None) as first:
                    self.has_target, self.has_tools = first.target is not None, first.tools is not None
                with self._world("check-2", "", None) as second:
                    self._side_by_side = (self.has_target or self.has_tools) and not _overlap(first, second)
            except WorldFailed as error:
                raise InputError(str(error)) from None

    @contextmanager
    def open(self, conversation_id: str, facts: str = "", guard: Any = None) -> Iterator[OpenWorld]:
        """Worlds that may share their data are open one at a time, so close one before you open another."""
        self.check()
        with ExitStack() as stack:
            if not self._side_by_side:
                stack.enter_context(self._turn)
            world = stack.enter_context(self._world(conversation_id, facts, guard))
            built_from = facts if "facts" in self._takes else ""
            self._refuse_if_stale(world, self._left_behind.get(built_from))
            try:
                yield world
            finally:
                if changes := changes_between(world.first, world.latest):
                    self._left_behind[built_from] = changes

    @contextmanager
    def _world(self, conversation_id: str, facts: str, guard: Any) -> Iterator[OpenWorld]:
        offered = {"conversation_id": conversation_id, "facts": facts, "guard": guard}
        world = OpenWorld(self.name, self._timeout)
        try:
            world.make(partial(self._make, **{name: offered[name] for name in self._takes}))
            yield world
        except BaseException:
            with suppress(WorldFailed):  # The first failure is the one to report.
                world.close()
            raise
        world.close()

    def _refuse_if_stale(self, world: OpenWorld, left: list[Change] | None) -> None:
        """A retry that finds the refund already made would pass, so such a world is not used."""
        if left and all(
            value_at(world.first, change["path"]) == change.get("after", ABSENT) for change in left
        ):
            raise WorldFailed(
                f"{self.name} gave a world that is not fresh: {spelled_path(left[0]['path'])} is as an "
                "earlier conversation left it. Make it reset or copy the data each time that it is called."
            )


def environment_for(settings: Settings) -> Environment | None:
    """The environment that `--env` names, or else the one that the target application's config describes."""
    provider, _, name = settings.target.partition(":")
    app = settings.apps.get(name, {}) if provider == "app" else {}
    if settings.env:
        if not settings.env.startswith("python:"):
            raise InputError("Write --env as python:module:function, such as python:fixtures:library.")
        make = imported(settings.env)
        return _shared(id(make), f"--env {settings.env}", lambda: make, settings.timeout)
    if "reset" in app or "state" in app:
        app = app | ({"url": settings.target_url} if settings.target_url else {})
        described = partial(app_environment, name, app, settings.timeout)
        return _shared(json.dumps(app, default=str), f"[apps.{name}]", described, settings.timeout)
    return None


def _shared(key: object, name: str, make: Callable[[], Any], timeout: float) -> Environment:
    with _SHARING:
        if (key, timeout) not in _SHARED:
            _SHARED[key, timeout] = Environment(name, make(), timeout)
        return _SHARED[key, timeout]


def _overlap(first: OpenWorld, second: OpenWorld) -> bool:
    """Whether two worlds hold the very same agent, tools or table, as when a fixture resets a global."""

    def parts(world: OpenWorld) -> set[int]:
        tables = world.live.values() if isinstance(world.live, dict) else ()
        tools = world.tools if isinstance(world.tools, list | tuple) else [world.tools]
        held = [world.target, *tools, world.live, *(each for each in tables if isinstance(each, dict | list))]
        return {id(each) for each in held if each is not None}

    return not parts(first).isdisjoint(parts(second))
