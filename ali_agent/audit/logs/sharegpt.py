"""ShareGPT: `conversations` is a list of `from` and `value`. LLaMA-Factory adds the roles of tools."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ali_agent.audit.logs.entries import Entry, Logged, at, decoded, transcript_of
from ali_agent.models.messages import first_of

NAME = "a ShareGPT conversation"
_KEYS = ("conversations", "conversation", "messages")
_ROLES = {
    **dict.fromkeys(("gpt", "chatgpt", "bard", "bing", "function_call"), "assistant"),
    **dict.fromkeys(("observation", "function_response"), "tool"),
}


def fits(value: Any) -> bool:
    turns = first_of(value, *_KEYS) if isinstance(value, dict) else None
    return isinstance(turns, list) and any(
        isinstance(t, dict) and {"from", "value"} <= t.keys() for t in turns[:1]
    )


def read(entries: Sequence[Entry]) -> Iterator[Logged]:
    for place, value in entries:
        with at(place):
            opening = [{"role": "system", "content": value["system"]}] if value.get("system") else []
            messages = opening + [_message(turn) for turn in first_of(value, *_KEYS)]
            beside = {name: each for name, each in value.items() if name not in (*_KEYS, "tools")}
            yield Logged(value.get("id"), transcript_of(messages, beside))


def _message(turn: Mapping[str, Any]) -> dict[str, Any]:
    rest = {name: each for name, each in turn.items() if name not in ("from", "value")}
    message = rest | {"role": _ROLES.get(turn["from"], turn["from"]), "content": turn["value"]}
    if turn["from"] != "function_call":
        return message
    calls = decoded(turn["value"])
    return message | {"content": "", "tool_calls": calls if isinstance(calls, list) else [calls]}
