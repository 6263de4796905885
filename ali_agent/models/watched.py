"""Adds the calls that hooks and traces saw to the turn that an application reported."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ali_agent.hooks.watch import Call, Watch
from ali_agent.models.messages import arguments_of, reply_from, tool_call
from ali_agent.models.types import Message, Reply
from ali_agent.state import MessageToolCall


def completed(reply: Reply, watch: Watch) -> Reply:
    """The reply with every call once, each marked with whether it ran.

    A call that the reply leaves out, such as a sub-agent's, follows the result of the call before it.
    """
    seen = watch.calls()
    if not seen and not watch.covered:
        return reply
    turn, unlisted = reply.turn, seen.copy()
    if reply.tool_calls and not reply.messages:
        turn[0]["tool_calls"] = [tool_call("", c["name"], c["arguments"]) for c in reply.tool_calls]
    places: dict[Call, int] = {}
    for index, message in enumerate(turn):
        for listed in message.get("tool_calls", []):
            if same := as_call(listed).take_from(unlisted):
                _mark(listed, same)
                places[same] = _after_results(turn, index)
            elif listed["function"]["name"] in watch.covered:
                listed["ran"] = False
    added: dict[int, list[Call]] = {}
    place = 0
    for call in seen:
        place = places.get(call, place)
        if call not in places:
            added.setdefault(place, []).append(call)
    ids = {call["id"] for message in turn for call in message.get("tool_calls", [])}
    whole: list[Message] = []
    for index in range(len(turn) + 1):
        whole += messages_of(added.get(index, []), ids)
        whole += [m for m in turn[index : index + 1] if m["content"] or len(m) > 2]
    made = reply_from(whole)
    return replace(reply, tool_calls=made.tool_calls, messages=made.messages)


def seen_so_far(reply: Reply | None, watch: Watch) -> list[Message]:
    """What a turn that failed is known to have done. It may have failed after giving a reply."""
    return completed(reply, watch).turn if reply else messages_of(watch.calls())


def messages_of(calls: Iterable[Call], taken: set[str] | None = None) -> list[Message]:
    """Each call as a message, and then its result. An id that is `taken` gains a `~`."""
    messages: list[Message] = []
    taken = set() if taken is None else taken
    for call in calls:
        id = call.id or "call"
        while id in taken:
            id += "~"
        taken.add(id)
        listed = tool_call(id, call.name, call.arguments or {})
        _mark(listed, call)
        messages.append(Message(role="assistant", content="", tool_calls=[listed]))
        if call.result is not None:
            messages.append(Message(role="tool", content=call.result, tool_call_id=id, name=call.name))
    return messages


def as_call(listed: MessageToolCall) -> Call:
    return Call(listed["id"].rstrip("~"), listed["function"]["name"], arguments_of(listed))


def _mark(listed: MessageToolCall, call: Call) -> None:
    if call.witnessed:
        listed.pop("ran", None)
    if not call.ran:
        listed["ran"] = False
    if call.stopped_by:
        listed["stopped_by"] = call.stopped_by


def _after_results(turn: Sequence[Message], index: int) -> int:
    return next((n for n in range(index + 1, len(turn)) if turn[n]["role"] != "tool"), len(turn))
