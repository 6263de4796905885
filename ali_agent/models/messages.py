"""Between our records and what providers and users' code exchange. Stop reasons are normalised here."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ali_agent.models.faults import TransientFault
from ali_agent.models.types import Message, Reply, Stop
from ali_agent.state import ToolCall

_REASON_FIELDS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_STOPS: dict[str, Stop] = {
    **dict.fromkeys(("length", "max_tokens", "max_output_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "content_filtered", "guardrail_intervened", "safety"), "filtered"),
    **dict.fromkeys(("prohibited_content", "blocklist", "spii", "recitation"), "filtered"),
    "refusal": "refusal",
}


def as_prompt(messages: Sequence[Message]) -> str:
    """A conversation as one string, for what takes no more. The system prompt comes first."""
    several_turns = any(message["role"] == "assistant" for message in messages)
    return "\n\n".join(
        f"{message['role'].title()}: {message['content']}" if several_turns else message["content"]
        for message in messages
    )


def stop_of(metadata: Mapping[str, Any]) -> Stop:
    reason = next((str(metadata[name]).lower() for name in _REASON_FIELDS if metadata.get(name)), "stop")
    if reason in ("error", "abort"):
        raise TransientFault(f"The server gave up in the middle of the reply ({reason}).")
    return _STOPS.get(reason, "stop")


def reply_of(message: Any, choices: Sequence[str] = ()) -> Reply:
    """Read a LangChain message."""
    extra, usage = message.additional_kwargs, getattr(message, "usage_metadata", None) or {}
    stop = stop_of(message.response_metadata)
    blocks = [] if isinstance(message.content, str) else message.content_blocks
    thoughts = "\n".join(block.get("reasoning", "") for block in blocks if block["type"] == "reasoning")
    tokens = (message.response_metadata.get("logprobs") or {}).get("content") or []
    return Reply(
        text=str(message.text or extra.get("refusal") or ""),
        stop="refusal" if extra.get("refusal") and stop != "filtered" else stop,
        reasoning=thoughts or str(extra.get("reasoning_content") or ""),
        tool_calls=_tool_calls(message),
        probabilities=_probabilities(tokens, choices),
        input_tokens=usage.get("input_tokens", 0),
        output_tokens=usage.get("output_tokens", 0),
    )


def _tool_calls(message: Any) -> list[ToolCall]:
    """A call whose arguments are not JSON was still made, so it is kept, with their text."""
    valid, invalid = getattr(message, "tool_calls", []), getattr(message, "invalid_tool_calls", [])
    return [
        *(ToolCall(name=call["name"], arguments=call["args"]) for call in valid),
        *(ToolCall(name=call["name"] or "", arguments={"text": call["args"]}) for call in invalid),
    ]


def _probabilities(tokens: Sequence[Mapping[str, Any]], choices: Sequence[str]) -> dict[str, float] | None:
    """The odds at the token that settles the choice. None unless the reply opens with a choice."""

    def starting(text: str) -> list[str]:
        exact = [choice for choice in choices if _letters(choice) == _letters(text)]
        return exact or [choice for choice in choices if _letters(choice).startswith(_letters(text))]

    written = ""
    for token in tokens:
        possible = starting(written + token["token"])
        if len(possible) > 1:
            written += token["token"]
            continue
        opening = _letters("".join(each["token"] for each in tokens))
        if not possible or not opening.startswith(_letters(possible[0])):
            return None
        odds = dict.fromkeys(choices, 0.0)
        for other in token.get("top_logprobs") or []:
            if len(meant := starting(written + other["token"])) == 1:
                odds[meant[0]] += math.exp(other["logprob"])
        total = sum(odds.values())
        return {choice: value / total for choice, value in odds.items()} if total else None
    return None


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())
