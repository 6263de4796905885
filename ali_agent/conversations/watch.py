"""Reads a world's state as a conversation goes on, and stands between the agent and its tools."""

import threading
from collections.abc import Sequence
from typing import Any

from ali_agent.conversations.transcript import calls_made
from ali_agent.hooks.watch import Checks
from ali_agent.models import Interceptor, Stopped
from ali_agent.models.messages import plain_call
from ali_agent.state import Change, Message, ToolCall
from ali_agent.worlds import OpenWorld, changes_between

__all__ = ["Watch"]

_FAILURE = "Error: the service is unavailable. Nothing was changed."


class Watch:
    """`fails` is a tool that is made to fail. With `each_call`, each change is put down to its call."""

    def __init__(
        self, world: OpenWorld | None, guard: Checks | None, fails: str | None, each_call: bool
    ) -> None:
        self._world, self._guard, self._fails = world, guard, fails
        self._each_call = each_call and world is not None
        self.before = self.after = world.latest if world else None
        self._running: ToolCall | None = None
        self._unclaimed: list[tuple[ToolCall | None, list[Change]]] = []
        self._lock = threading.Lock()

    @property
    def interceptor(self) -> Interceptor | None:
        return self._intercept if self._guard or self._fails or self._each_call else None

    def changes(self, transcript: Sequence[Message]) -> list[Change] | None:
        """What has changed since this was last asked, or None without a world."""
        if self._world is None:
            return None
        turn = max(index for index, message in enumerate(transcript) if message["role"] == "user")
        calls = [call for _, call in calls_made(transcript[turn:])]
        with self._lock:
            self._read()
            unclaimed, self._unclaimed, self._running = self._unclaimed, [], None
        found: list[Change] = []
        for made, changes in unclaimed:
            place: dict[str, Any] = {"turn": turn}
            if call := next((call for call in calls if plain_call(call) == made), None):
                calls.remove(call)
                place["call"] = call["id"]
            found += [{**change, **place} for change in changes]  # type: ignore[typeddict-item]
        return found

    def _intercept(self, tool: str, arguments: dict[str, Any]) -> Stopped | None:
        with self._lock:
            self._read()
            self._running = None
            if self._guard and (reason := self._guard.check(tool, arguments, self.after)):
                return Stopped(reason, "guard")
            if tool == self._fails:
                return Stopped(_FAILURE, "fault")
            self._running = ToolCall(name=tool, arguments=arguments)
            return None

    def _read(self) -> None:
        if self._world:
            earlier, self.after = self.after, self._world.read()
            self._unclaimed.append((self._running, changes_between(earlier, self.after)))
