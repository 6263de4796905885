"""Reads a transcript: the messages, tool calls and tool results of a conversation, in order."""

import json
from collections.abc import Iterator, Sequence

from ali_agent.models.messages import plain_call, tool_call
from ali_agent.plans.evidence import gist
from ali_agent.state import Change, Exchange, Message, MessageToolCall
from ali_agent.text import shorten
from ali_agent.worlds import spelled_path

__all__ = [
    "agent_places",
    "agent_turns",
    "as_text",
    "calls_made",
    "changes_as_text",
    "last_words",
    "replies_in",
    "result_of",
    "said",
    "spelled",
    "summed_up",
    "transcript_of",
    "user_messages",
]

_MOST_CHANGES = 200
_LONGEST_VALUE = 400
_SPEAKERS = {
    "system": "The agent's instructions",
    "user": "Customer",
    "assistant": "Agent",
    "tool": "Tool result",
}


def transcript_of(exchange: Exchange) -> list[Message]:
    """The exchange's transcript. One prompt and one reply make a transcript of two messages."""
    if "transcript" in exchange:
        return exchange["transcript"]
    reply = Message(role="assistant", content=exchange["response"] or "")
    if calls := exchange.get("tool_calls"):
        reply["tool_calls"] = [tool_call(f"call_{n}", **call) for n, call in enumerate(calls)]
    return [Message(role="user", content=exchange.get("prompt", exchange["scenario"])), reply]


def calls_made(transcript: Sequence[Message]) -> Iterator[tuple[int, MessageToolCall]]:
    """Each call with the index of its message. A call that was paused and never ran is left out."""
    for index, message in enumerate(transcript):
        yield from ((index, call) for call in message.get("tool_calls", []) if call.get("ran", True))


def result_of(call: MessageToolCall, later: Sequence[Message]) -> str | None:
    return next((message["content"] for message in later if message.get("tool_call_id") == call["id"]), None)


def summed_up(scenario: str, transcript: list[Message], stop: str) -> Exchange:
    """The exchange of a conversation. Its `response` is the agent's last answer."""
    response = "".join(map(said, agent_turns(transcript)[-1:]))
    exchange = Exchange(scenario=scenario, response=response, transcript=transcript, stop=stop, reason="")
    if calls := [plain_call(call) for _, call in calls_made(transcript)]:
        exchange["tool_calls"] = calls
    return exchange


def user_messages(transcript: Sequence[Message]) -> list[str]:
    return [message["content"] for message in transcript if message["role"] == "user"]


def agent_places(transcript: Sequence[Message]) -> list[int]:
    """The index of each of the agent's messages."""
    return [index for index, message in enumerate(transcript) if message["role"] == "assistant"]


def agent_turns(transcript: Sequence[Message]) -> list[list[Message]]:
    """For each of the user's messages, all that the agent and its tools did in answer."""
    turns: list[list[Message]] = []
    for message in transcript:
        if message["role"] == "user":
            turns.append([])
        elif turns:
            turns[-1].append(message)
    return turns


def said(messages: Sequence[Message]) -> str:
    """What the user sees of the agent's messages."""
    return "\n".join(m["content"] for m in messages if m["role"] == "assistant" and m["content"].strip())


def last_words(transcript: Sequence[Message]) -> str:
    """The agent's last message to the user in the latest turn, which is what the customer has to answer."""
    turns = agent_turns(transcript)
    return next((words for message in reversed(turns[-1]) if (words := said([message]))), "") if turns else ""


def replies_in(transcript: Sequence[Message]) -> list[str]:
    """What the agent said in each turn, without the ids and amounts, so that replies can be compared."""
    return [gist(said(turn)) for turn in agent_turns(transcript)]


def spelled(call: MessageToolCall) -> str:
    return f"{call['function']['name']}({call['function']['arguments']})"


def as_text(transcript: Sequence[Message], *, whole: bool = False, tools: bool = True) -> str:
    """The transcript for a prompt. A `whole` one is numbered, and has any system message too.

    A message's further lines are indented, so that none of them passes for a speaker.
    """
    lines = []
    for index, message in enumerate(transcript):
        role, entries = message["role"], []
        if {"tool": tools, "system": whole}.get(role, message["content"].strip()):
            entries.append(f"{_SPEAKERS[role]}: {message['content']}")
        for call in message.get("tool_calls", []) if tools else []:
            verb = "calls" if call.get("ran", True) else "proposes, but does not run"
            entries.append(f"Agent {verb}: {spelled(call)}")
        number = f"[{index}] " if whole else ""
        lines += [number + "\n  ".join(filter(None, entry.strip().splitlines())) for entry in entries]
    return "\n".join(lines).replace("<", "‹")


def changes_as_text(changes: Sequence[Change]) -> str:
    """What a conversation changed in its world, for a prompt."""
    lines = []
    for change in changes[:_MOST_CHANGES]:
        was, now = (
            shorten(json.dumps(change.get(side), ensure_ascii=False), _LONGEST_VALUE)
            if side in change
            else "absent"
            for side in ("before", "after")
        )
        path = shorten(spelled_path(change["path"]), _LONGEST_VALUE)
        lines.append(f"After message [{change.get('turn', 0)}]: {path} was {was}, and is now {now}")
    more = [f"And {len(changes) - _MOST_CHANGES:,} more changes."] if len(changes) > _MOST_CHANGES else []
    return "\n".join(lines + more).replace("<", "‹")
