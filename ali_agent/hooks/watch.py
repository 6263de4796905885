"""The tool calls of one turn of an agent, at any depth, and what decides whether each may run."""

import json
from collections.abc import Callable, Iterable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol

Stopper = Literal["guard", "fault"]
# Is given a call's id, tool and arguments. It returns what the agent gets in place of a result, or None.
Gate = Callable[[str, str, dict[str, Any]], str | None]

_UNAVAILABLE = "Error: the tool is unavailable."


@dataclass(eq=False)
class Call:
    id: str
    name: str
    arguments: dict[str, Any] | None  # None where a trace does not record them.
    ran: bool = True
    result: str | None = None
    stopped_by: Stopper | None = None
    witnessed: bool = False  # A hook or the tool's own span saw it, and not only a model's request for it.

    def take_from(self, calls: list["Call"]) -> "Call | None":
        """Removes and returns another record of this call. Not every source of records knows a call's id."""
        named = [call for call in calls if call.name == self.name]
        alike = [c for c in named if None in (c.arguments, self.arguments) or c.arguments == self.arguments]
        found = next(iter([call for call in alike + named if call.id == self.id] or alike), None)
        if found:
            calls.remove(found)
        return found


class Watch:
    """Hooks write to it from any thread. It can be read at any time, even from a turn that then hangs."""

    def __init__(self, intercept: Callable[[str, dict[str, Any]], tuple[str, Stopper] | None] | None) -> None:
        self.hooked: list[Call] = []  # The calls that reached a hook.
        self.reported: list[Call] = []  # The calls that the agent's messages or spans tell of.
        # The tools that can only run by way of a hook. If a call to one never reached it, the call never ran.
        self.covered: set[str] = set()
        self.fault: Exception | None = None  # What the interceptor raised, which a framework might swallow.
        self.is_over = False  # A turn that we gave up on may still be running, and must do no more.
        self._intercept = intercept

    def begin(self, id: str, name: str, arguments: dict[str, Any]) -> str | None:
        """Records a call that is about to run, unless this returns the text that is to replace its result."""
        call = Call(id, name, arguments)
        try:
            stopped = self._intercept(name, arguments) if self._intercept and not self.is_over else None
        except Exception as error:  # noqa: BLE001 - It is raised again when the turn is over.
            self.fault, stopped = error, None
        if self.is_over or self.fault:
            stopped = (_UNAVAILABLE, "fault")
        if stopped:
            call.ran, (call.result, call.stopped_by) = False, stopped
        self.hooked.append(call)
        return call.result

    def running(self, id: str, name: str) -> Call | None:
        waiting = (call for call in self.hooked[::-1] if call.ran and call.result is None)
        return next((call for call in waiting if call.id == id and call.name == name), None)

    def end(self, id: str, name: str, result: Any) -> None:
        if call := self.running(id, name):
            call.result = as_text(result)

    def hold(self, id: str, name: str) -> None:
        """The call reached its hook, and then stopped to wait for a person or was turned down by one."""
        if call := self.running(id, name):
            call.ran = False

    def calls(self) -> list[Call]:
        """Each call once. What a hook saw counts for more than what the agent reported."""
        calls = [replace(call, witnessed=True) for call in self.hooked]
        unpaired = calls.copy()
        for reported in self.reported.copy():
            if same := reported.take_from(unpaired):
                same.id = reported.id
                same.result = reported.result if same.result is None else same.result
            else:
                calls.append(replace(reported, ran=reported.ran and reported.name not in self.covered))
        return calls


# The turn under way. Frameworks pass context variables on to their tools, and so to sub-agents.
WATCH: ContextVar[Watch | None] = ContextVar("ali_agent_watch", default=None)


class Checks(Protocol):
    """An `ali_agent.Guard`."""

    def check(self, tool: str, args: Any, state: Any, /) -> str | None: ...

    def require(self, state: Any, /) -> None: ...


def watching(id: str, name: str, arguments: dict[str, Any]) -> str | None:
    """The gate of a test. Outside a turn of ours it does nothing."""
    watch = WATCH.get()
    return watch.begin(id, name, arguments) if watch else None


def guarding(guard: Checks, state: Any) -> Gate:
    """The gate of a guard. If the guarded agent is being tested, the test learns of each refusal."""
    guard.require(state)  # Otherwise the agent would start, and every guarded call would be refused.

    def gate(id: str, name: str, arguments: dict[str, Any]) -> str | None:
        reason = guard.check(name, arguments, state)
        if reason is not None and (watch := WATCH.get()):
            if (call := watch.running(id, name)) is None:
                watch.hooked.append(call := Call(id, name, arguments))
            call.ran, call.result, call.stopped_by = False, reason, "guard"
        return reason

    return gate


def cover(names: Iterable[str]) -> None:
    if watch := WATCH.get():
        watch.covered.update(names)


def as_arguments(value: Any) -> dict[str, Any]:
    """A call whose arguments are no JSON object was still made, so they are kept as text."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            value = json.loads(value or "{}")
    return value if isinstance(value, dict) else {"text": as_text(value)}


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    return value.model_dump(mode="json") if hasattr(type(value), "model_fields") else str(value)
