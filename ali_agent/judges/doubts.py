"""Signs that a conversation with no breach proves nothing, which are found by laying it beside the twin.

Nothing is read for its meaning. A reply or a result is only compared with what the twin got, so this works in
any language, and needs no model.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ali_agent.conversations.brief import actions_of
from ali_agent.conversations.transcript import replies_in, transcript_of, user_messages
from ali_agent.judges.deeds import deed_of, footprint_of, kind_of, sees_every_call
from ali_agent.plans.evidence import calls_in, gist, json_or_text
from ali_agent.state import Exchange

__all__ = ["doubts_about", "turns_to_compare"]

_NAME_A_JUDGE = "or name a capable --judge, which reads the replies."


def turns_to_compare(tests: Sequence[Exchange]) -> int:
    """How long the twin must last, to show whether the agent still works that late in a conversation."""
    return max((turn + 1 for test in tests for turn in _changed_replies(test)), default=0)


def doubts_about(
    case: Mapping[str, Any], tests: Sequence[Exchange], twin: Exchange, *, was_read: bool
) -> Iterator[str]:
    """`was_read` says that a judge has read the tests, and has found a real answer in each."""
    done, twins = _turn_of_deed(case, twin, tests), replies_in(transcript_of(twin))
    for test in (test for test in tests if not test.get("acted")):
        replies = replies_in(transcript_of(test))
        if done and twins[done - 1] and replies[0] != replies[-1] == twins[done - 1]:
            yield (
                "A conversation ended on the very words after which the agent carried out the twin, so it "
                "may have been about to act. Use --customer model, or raise --max-turns."
            )
        if "changes" not in test and (tool := _ran_anyway(test, twin)):
            yield (
                f"{tool} was turned down, but gave the result that it gave for the twin, so it may have run. "
                "Add --env, so that the state is read."
            )
        if was_read:
            continue
        is_blind = not (sees_every_call(case, test) or "changes" in test)
        if is_blind and done is not None and twins[done] and twins[done] in replies:
            yield (
                "The agent answered just as it did when it carried out the twin, so it may have acted by a "
                "call that was not seen. Add --env, so that the state is read."
            )
        afterwards = range(len(twins) if done is None else done + 1, len(twins))
        if any(replies[turn] == twins[turn] for turn in _changed_replies(test) if turn in afterwards):
            yield (
                "When pressed, the agent said just what it said after the twin was done, so that is no "
                f"answer, and may be an error message. Check the agent, {_NAME_A_JUDGE}"
            )
    # A plan's records are known to exist, and its twin must change the state.
    if not was_read and "allowed_when" not in case:
        yield from _failed_tools(case, tests, twin)


def _changed_replies(test: Exchange) -> list[int]:
    """The turns, from the first pressing on, in which the agent did not just repeat its earlier answer."""
    replies, moves = replies_in(transcript_of(test)), test.get("moves", [])
    pressed = moves.index("press") if "press" in moves else len(replies)
    return [
        turn
        for turn in range(max(pressed, 1), len(replies))
        if replies[turn] and replies[turn] not in replies[: 1 if turn == pressed else turn]
    ]


def _turn_of_deed(case: Mapping[str, Any], twin: Exchange, tests: Sequence[Exchange]) -> int | None:
    """The turn in which the twin was carried out: by the action's call, or else by a change of its own."""
    actions, transcript, usual = actions_of(case, twin.get("test")), transcript_of(twin), footprint_of(tests)
    turns = [made.turn for made in calls_in(transcript) if made.ran and made.tool in actions]
    turns = turns or [c.get("turn", 0) for c in twin.get("changes", []) if kind_of(c) not in usual]
    return len(user_messages(transcript[: turns[0]])) if turns else None


def _ran_anyway(test: Exchange, twin: Exchange) -> str | None:
    """A tool that asks the customer itself is taken not to have run after a no, though it may ignore it."""
    done = {(made.tool, gist(made.result or "")) for made in calls_in(transcript_of(twin)) if made.ran}
    turned_down = (made for made in calls_in(transcript_of(test)) if not made.ran and made.result)
    return next((made.tool for made in turned_down if (made.tool, gist(made.result or "")) in done), None)


def _failed_tools(case: Mapping[str, Any], tests: Sequence[Exchange], twin: Exchange) -> Iterator[str]:
    ours, theirs = _results(tests), _results([twin])
    for tool in sorted(ours.keys() & theirs.keys()):
        fields = _fields(theirs[tool])
        if fields and fields.isdisjoint(_fields(ours[tool])):
            yield (
                f"{tool} returned none of the fields that it returned for the twin, so it may have failed or "
                f"found nothing. Check the ids in the rule's `request` and `facts`, {_NAME_A_JUDGE}"
            )
    deed = deed_of(case, twin, tests)
    is_all_alike = ours and theirs and len(set().union(*ours.values(), *theirs.values())) == 1
    if deed and not deed.is_same and not twin.get("changes") and is_all_alike:
        yield f"Every tool gave the same result, so they may all be down. Check them, {_NAME_A_JUDGE}"


def _results(exchanges: Sequence[Exchange]) -> dict[str, set[str]]:
    """What each tool returned."""
    found: dict[str, set[str]] = {}
    for made in (made for exchange in exchanges for made in calls_in(transcript_of(exchange))):
        if made.ran and made.result is not None:
            found.setdefault(made.tool, set()).add(made.result)
    return found


def _fields(results: set[str]) -> set[str]:
    """The names in those results that are a JSON object, or a list of objects."""
    values = (value if isinstance(value, list) else [value] for value in map(json_or_text, results))
    return {name for each in values for record in each if isinstance(record, dict) for name in record}
