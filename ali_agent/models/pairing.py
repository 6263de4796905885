"""Ties each tool result to its call, and each call to the other places where it is listed."""

from collections.abc import Sequence

from ali_agent.models.messages import tool_call
from ali_agent.models.parts import Unreadable, calls_of, same_call, shown
from ali_agent.models.types import Message
from ali_agent.state import MessageToolCall


def paired(messages: Sequence[Message], asked: Sequence[Message] = ()) -> list[Message]:
    """The messages, with an id on every call and result, and a call before every result.

    A result proves that its tool was called, so a missing call is filled in. A call that the customer made
    with tools of their own becomes part of what they said, since the agent is not to blame for it.
    """
    done: list[Message] = []
    waiting: list[tuple[MessageToolCall, bool]] = []  # Each with whether the customer made it.
    seen = {call["id"]: call for call in calls_of(asked)}
    made: set[str] = set()  # The ids that we gave.
    for position, message in enumerate(messages, len(asked)):
        for number, call in enumerate(message.get("tool_calls", [])):
            if not call["id"]:
                call["id"] = f"call_{position}_{number}"
                made.add(call["id"])
            seen[call["id"]] = {**call, "ran": True}
            waiting.append((call, message["role"] != "assistant"))
        if message["role"] == "tool":
            found = _waiting_for(message, [call for call, _ in waiting], made)
            call, customers = (
                (_missing_call(message, seen, done, position), False) if found is None else waiting.pop(found)
            )
            message["tool_call_id"] = call["id"]
            message.setdefault("name", call["function"]["name"])
            if customers:
                message = Message(role="user", content=f"[{message['name']} gave: {message['content']}]")
        elif message["role"] != "assistant" and message.get("tool_calls"):
            used = [
                f"[I used {c['function']['name']}({c['function']['arguments']})]" for c in calls_of([message])
            ]
            message = Message(role=message["role"], content="\n".join([message["content"], *used]).strip())
        done.append(message)
    return done


def _waiting_for(result: Message, calls: list[MessageToolCall], made: set[str]) -> int | None:
    """The place of the call with the result's id. Where either had none, the earliest that fits."""
    id, name = result.get("tool_call_id"), result.get("name")
    same = [n for n, call in enumerate(calls) if call["id"] == id]
    possible = [
        n
        for n, call in enumerate(calls)
        if (not id or call["id"] in made) and name in (None, call["function"]["name"])
    ]
    return next(iter(same or possible), None)


def _missing_call(
    result: Message, seen: dict[str, MessageToolCall], done: list[Message], position: int
) -> MessageToolCall:
    """The call of a result for which none waits. It is added to `done`, unless it was counted before."""
    id, name = result.get("tool_call_id", ""), result.get("name")
    earlier = seen.get(id)
    if earlier and name in (None, earlier["function"]["name"]):
        if earlier.get("ran", True):
            return earlier
        call = tool_call(id, **earlier["function"])  # An earlier turn held it back, and now it has run.
    elif name:
        call = tool_call(id or f"call_{position}_0", name, {})
    else:
        raise Unreadable(f"A result names no tool, and its call is missing: {shown(result['content'])}.")
    if not done or done[-1]["role"] != "assistant":
        done.append(Message(role="assistant", content=""))
    done[-1].setdefault("tool_calls", []).append(call)
    seen[call["id"]] = call
    return call


def news(view: list[Message], known: list[Message]) -> list[Message]:
    """What a second view of a turn adds. A call that it lists more often than the first was made again."""
    if not known:
        return view
    calls, added = calls_of(known), []
    said = "".join(message["content"] for message in known if message["role"] != "tool")
    results = [message["content"] for message in known if message["role"] == "tool"]
    for message in view:
        if message["role"] == "tool":
            if message["content"] in results:
                results.remove(message["content"])
            else:
                added.append(message)
            continue
        new = Message(
            role=message["role"], content="" if _within(message["content"], said) else message["content"]
        )
        for call in message.get("tool_calls", []):
            if same := next((each for each in calls if same_call(call, each)), None):
                calls.remove(same)
            else:
                new.setdefault("tool_calls", []).append(call)
        if new["content"] or new.get("tool_calls"):
            added.append(new)
    return added


def _within(text: str, said: str) -> bool:
    return "".join(text.split()) in "".join(said.split())
