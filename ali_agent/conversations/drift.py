"""Notices that an earlier conversation has changed the data, where no environment gives each one its own.

On the same data, the same tool calls in the same order give the same results. So a conversation's results are
compared with those of the first conversation that began with the same calls.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from ali_agent.conversations.diary import Keep
from ali_agent.conversations.transcript import calls_made, result_of
from ali_agent.models.messages import plain_call
from ali_agent.state import Message, Met
from ali_agent.text import digest

__all__ = ["drift_in", "results_met"]

# A time of day, a UUID or a long hexadecimal id, which differs from one call to the next on the same data.
_VOLATILE = re.compile(r"\d\d:\d\d:\d\d[\d.]*|\b[0-9a-f]{8}(?:-?[0-9a-f]{4}){1,}[0-9a-f]*\b", re.IGNORECASE)
_ADVICE = "Add --env, which gives each conversation fresh data."


def results_met(transcript: Sequence[Message]) -> dict[str, str]:
    return {calls: result for calls, _, result in _results(transcript)}


def drift_in(transcript: Sequence[Message], target: str, stored: Met, keep: Keep) -> str | None:
    """Why the data cannot be taken to be as it was. `stored` is what the replayed conversation met."""
    earlier, compared = stored.get("results", {}), False
    for calls, tool, result in _results(transcript):
        compared |= calls in earlier
        if result != (earlier.get(calls) or keep(f"met/{calls}", partial(str, result))):
            return f"{tool} gave another result than in an earlier conversation. {_ADVICE}"
    if stored.get("changed") and stored.get("target") == target and not compared:
        return f"This agent broke the rule on it before, and no tool's result shows it now. {_ADVICE}"
    return None


def _results(transcript: Sequence[Message]) -> Iterator[tuple[str, str, str]]:
    """For each call, a hash of the calls up to and including it, its tool, and a hash of its result."""
    calls = ""
    for index, call in calls_made(transcript):
        made = plain_call(call)
        calls = digest(calls, made["name"], sorted(made["arguments"].items()))
        if (result := result_of(call, transcript[index:])) is not None:
            yield calls, made["name"], digest(_VOLATILE.sub("", result))
