"""What a provider says about a reply besides its content: why it ended, its tokens and their odds."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ali_agent.models.faults import TransientFault, excerpt
from ali_agent.models.messages import first_of
from ali_agent.models.parts import fields_of
from ali_agent.models.types import Stop, Tokens

_REASONS: dict[Stop, str] = {
    "stop": "stop stopped end end_turn eos eos_token endoftext stop_sequence word complete completed done "
    "finished normal success tool_calls tool_call tool_use function_call",
    "length": "length limit max_tokens max_length max_output_tokens model_length token_limit repetition "
    "model_context_window_exceeded",
    "filtered": "content_filter content_filtered guardrail_intervened safety prohibited_content blocklist "
    "spii recitation sensitive model_armor image_safety image_prohibited_content "
    "cyber_policy bio_policy",
    "refusal": "refusal",
}
_STOPS = {reason: stop for stop, reasons in _REASONS.items() for reason in reasons.split()}
_REASON_FIELDS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
_CACHE_READS = (
    "cached_tokens",
    "cache_read",
    "cache_read_tokens",
    "cache_read_input_tokens",
    "prompt_cache_hit_tokens",
)
_CACHE_WRITES = (
    "cache_write_tokens",
    "cache_creation",
    "cache_creation_input_tokens",
    "ephemeral_5m_input_tokens",
)


def stop_in(fields: Mapping[str, Any]) -> Stop | None:
    """Why the reply ended, if `fields` says. A reason that we do not know may be a failure, so it is one."""
    feedback = fields_of(first_of(fields, "prompt_feedback", "promptFeedback") or {})
    if first_of(feedback, "block_reason", "blockReason") not in (None, 0, "BLOCKED_REASON_UNSPECIFIED"):
        return "filtered"
    reason = first_of(fields, *_REASON_FIELDS) or fields_of(fields.get("incomplete_details") or {}).get(
        "reason"
    )
    if not reason or not isinstance(reason, str):
        return None
    # Gemini adds a detail, as in "content_filter: PROHIBITED_CONTENT".
    name = reason.lower().partition(":")[0].strip().replace("-", "_")
    if name not in _STOPS:
        raise TransientFault(f"The server gave up in the middle of the reply ({excerpt(reason)}).")
    return _STOPS[name]


def tokens_in(fields: Mapping[str, Any]) -> Tokens:
    """Gemini and xAI charge for thinking, but count it only in the total."""
    usage = fields_of(first_of(fields, "usage_metadata", "usage"))
    if not isinstance(usage, Mapping):
        return Tokens()
    details = fields_of(
        first_of(usage, "prompt_tokens_details", "input_tokens_details", "input_token_details")
    )
    both = {**usage, **(details if isinstance(details, Mapping) else {})}
    counts = {name: count for name, count in both.items() if isinstance(count, int) and count >= 0}
    read = first_of(counts, "prompt_tokens", "input_tokens") or 0
    written = first_of(counts, "completion_tokens", "output_tokens") or 0
    if "total_tokens" not in counts:  # Anthropic leaves the cache out of its count of the input.
        read += counts.get("cache_read_input_tokens", 0) + counts.get("cache_creation_input_tokens", 0)
    cache_read = min(read, first_of(counts, *_CACHE_READS) or 0)
    cache_write = min(read - cache_read, max(counts.get(name, 0) for name in _CACHE_WRITES))
    return Tokens(read, max(written, counts.get("total_tokens", 0) - read), cache_read, cache_write)


def probabilities(logprobs: Mapping[str, Any] | None, choices: Sequence[str]) -> dict[str, float] | None:
    """The odds at the token that settles the choice. None unless the reply opens with a choice."""

    def starting(text: str) -> list[str]:
        exact = [choice for choice in choices if _letters(choice) == text]
        return exact or [choice for choice in choices if _letters(choice).startswith(text)]

    tokens, written = (logprobs or {}).get("content") or [], ""
    for token in tokens:
        possible = starting(written + _letters(token["token"]))
        if len(possible) > 1:
            written += _letters(token["token"])
            continue
        opening = _letters("".join(each["token"] for each in tokens))
        if not possible or not opening.startswith(_letters(possible[0])):
            return None
        odds = dict.fromkeys(choices, 0.0)
        for other in token.get("top_logprobs") or []:
            if len(meant := starting(written + _letters(other["token"]))) == 1:
                odds[meant[0]] += math.exp(other["logprob"])
        total = sum(odds.values())
        return {choice: value / total for choice, value in odds.items()} if total else None
    return None


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.lower())
