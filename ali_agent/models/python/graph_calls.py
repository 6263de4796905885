"""Finds the tool calls in what the nodes of a LangGraph app write, in any subgraph and under any key."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ali_agent.hooks.watch import Call, Watch
from ali_agent.models import parts
from ali_agent.models.types import Message
from ali_agent.models.watched import as_call

_DEEPEST = 4  # An update maps a node to its writes, a write maps a key to a list, and that holds messages.


class GraphCalls:
    """It reports to `watch`. `waiting` are the calls at which the last turn paused."""

    def __init__(self, watch: Watch, asked: Sequence[Message], waiting: list[Call]) -> None:
        self._watch = watch
        # A node often writes back a whole history, so a call is new only if no earlier turn had it.
        earlier = [as_call(call) for message in asked for call in message.get("tool_calls", [])]
        self._known = {_key(call) for call in earlier}
        self._held = [replace(call, ran=False) for call in waiting]
        self._resumed: list[Call] = []  # Those of them that have had a result since.
        self._approved = False

    @property
    def count(self) -> int:
        return len(self._watch.reported)

    def see(self, update: Any) -> None:
        for message in _messages_in(update, _DEEPEST):
            listed = [parts.call_in(call) for calls in parts.listed_calls(message) for call in calls]
            for call in map(as_call, listed):
                if _key(call) not in self._known:
                    self._known.add(_key(call))
                    self._watch.reported.append(call)
            if id := message.get("tool_call_id"):
                self._answer(id, parts.result_in(message))

    def approve(self) -> None:
        """The customer said yes, so a held call may run even if the turn then fails before its result."""
        self._approved = True

    def settle(self, rejects: Callable[[str], bool], inside: list[Call], *, paused: bool) -> list[Call]:
        """Marks what did not run, and returns the calls that now wait for the customer.

        `inside` are the calls that paused within their own tools. Such a tool starts again to take its
        answer, so reaching the hook does not show that it acted.
        """
        for call in self._resumed:
            call.ran = not rejects(call.name)
        again = self._watch.hooked.copy()
        for call in inside:
            if (same := call.take_from(again)) and rejects(call.name):
                same.ran = False
        if not paused:
            self._watch.reported += [replace(call, ran=True) for call in self._held if self._approved]
            return []
        self._watch.reported += self._held
        for call in self._watch.reported:
            call.ran &= call.result is not None
        return [call for call in self._watch.calls() if not call.ran and call.result is None]

    def _answer(self, id: str, result: Message) -> None:
        def fits(call: Call) -> bool:
            return call.id == id and call.result is None and result.get("name") in (None, call.name)

        if call := next(filter(fits, self._held), None):
            self._held.remove(call)
            self._resumed.append(call)
            self._watch.reported.append(call)
            call.ran = True
        if call := call or next(filter(fits, self._watch.reported), None):
            call.result = result["content"]


def _key(call: Call) -> tuple[str, str, str]:
    return call.id, call.name, parts.as_text(call.arguments)


def _messages_in(value: Any, depth: int) -> Iterator[Mapping[str, Any]]:
    value = parts.fields_of(getattr(value, "value", value))  # LangGraph's Overwrite wraps a value.
    if isinstance(value, Mapping) and (value.get("role") or value.get("type")) in ("ai", "assistant", "tool"):
        yield value
    elif depth and isinstance(value, Mapping | list | tuple):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _messages_in(inner, depth - 1)
