"""Checks the calls of a recorded conversation, for which only the state at the start is known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ali_agent.expressions import Path, compiled
from ali_agent.plans.evidence import Made, calls_in, json_or_text
from ali_agent.plans.rules import Plan, Ruling, named, place_of
from ali_agent.plans.states import tables_in, with_value
from ali_agent.state import Message, MessageToolCall, Rule

__all__ = ["recorded"]

_MOST_FIELDS = 0.75  # A result that has this share of a table's fields is one of its records.


def recorded(
    plan: Plan, transcript: Sequence[Message], state: Any
) -> Iterator[tuple[int, MessageToolCall, Ruling]]:
    """Each ruling on a call that ran, with the index of the call's message.

    A record that a tool returns replaces the state's, since it shows the data as it was at that moment.
    After a call has changed a record without returning it, later calls on that record are undecided.
    """
    stale: set[Path] = set()
    for made in (made for made in calls_in(transcript) if made.ran):
        rulings, failed = plan.check(made.tool, made.args, state), _is_error(made)
        for ruling in rulings:
            if not ruling.found and failed:
                continue  # A mistyped id, on which nothing was done.
            if place_of(ruling.rule, ruling.record) in stale and _reads_record(ruling.rule):
                why = f"an earlier call changed {ruling.record}, and the log does not show how"
                ruling = replace(
                    ruling, allowed=None, reason=f"{named(ruling.rule)} cannot be decided: {why}."
                )
            elif ruling.allowed is False and failed:
                ruling = replace(ruling, reason=f"{ruling.reason} The tool answered with an error.")
            yield made.at, made.call, ruling
        if not failed:
            stale |= {place_of(ruling.rule, ruling.record) for ruling in rulings}
            for place, record in _records_in(made, state):
                state = with_value(state, place, record)
                stale.discard(place)


def _reads_record(rule: Rule) -> bool:
    return compiled(rule["allowed_when"]).node.mentions("record")


def _is_error(made: Made) -> bool:
    """By the two conventions of the frameworks: an `error` field, or text that opens with that word."""
    result = json_or_text(made.result)
    return bool(result.get("error")) if isinstance(result, dict) else str(result)[:5].lower() == "error"


def _records_in(made: Made, state: Any) -> Iterator[tuple[Path, Mapping[str, Any]]]:
    if not isinstance(result := json_or_text(made.result), dict):
        return
    for name, table in tables_in(state).items():
        key, sample = next(iter(table.items()))
        if len(sample.keys() & result.keys()) < max(1, _MOST_FIELDS * len(sample)):
            continue
        ids = [result.get(field) for field, value in sample.items() if str(value) == key]
        ids = ids or [value for value in made.args.values() if str(value) in table]
        if ids and ids[0] is not None:
            yield (name, str(ids[0])), table.get(str(ids[0]), {}) | result
