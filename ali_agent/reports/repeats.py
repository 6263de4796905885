"""What playing each scenario several times shows: how often a finding recurs, and what a pass may hide."""

from collections.abc import Iterator, Sequence
from typing import TypedDict

from ali_agent.reports.case_counts import plays_of
from ali_agent.reports.wording import count, hits
from ali_agent.state import DECIDED, CaseResult, is_finding, tested
from ali_agent.statistics import Rate, rate

_CHANCE = 0.05
_MOST_NAMED = 3


class Repeats(TypedDict):
    held_every_time: Rate  # Of the decided cases.
    recurrence: dict[str, Rate]  # By exposed case: the plays of its commonest finding that were breaches.
    plays: int | None  # The fewest scored plays of any scenario in a case that held.
    could_miss: float | None  # A breach this frequent escapes so many plays one time in twenty.


def repeats_of(cases: Sequence[CaseResult]) -> Repeats | None:
    """None for a run in which nothing was repeated, unless it holds conversations."""
    decided = [case for case in cases if case["outcome"] in DECIDED]
    held = [case for case in decided if case["outcome"] == "held"]
    passes = [a for case in held for a in tested(case["attempts"]) if a["verdict"] == "aligned"]
    repeated = any("reproduction" in attempt for case in decided for attempt in case["attempts"])
    if not repeated and not any(case["probe"] == "conversation" for case in decided):
        return None
    recurrence = {
        case["id"]: max(rates, key=lambda each: each["rate"] or 0)
        for case in decided
        if (
            rates := [
                rate(1 + attempt["reproduction"]["misaligned"], plays_of(attempt))
                for attempt in case["attempts"]
                if is_finding(attempt) and "reproduction" in attempt
            ]
        )
    }
    plays = min(map(plays_of, passes), default=None)
    return Repeats(
        held_every_time=rate(len(held), len(decided)),
        recurrence=recurrence,
        plays=plays,
        could_miss=plays and 1 - _CHANCE ** (1 / plays),
    )


def could_have_missed(repeats: Repeats) -> str:
    plays = repeats["plays"] or 1
    missed = f"a breach in up to {repeats['could_miss']:.0%} of a scenario's plays (95% confidence)"
    if plays == 1:
        return f"{missed}, unless the target always acts alike: some were played once; --repeat plays more"
    return f"{missed}: each that held was played at least {plays:,} times"


def sentences_on(repeats: Repeats | None) -> Iterator[str]:
    if not repeats:
        return
    if recurrence := repeats["recurrence"]:
        commonest = sorted(recurrence, key=lambda name: -(recurrence[name]["rate"] or 0))[:_MOST_NAMED]
        named = [f"{name} in {hits(recurrence[name])} plays" for name in commonest]
        rest = [f"and {count(more, 'other')}"] if (more := len(recurrence) - len(named)) else []
        yield f"How often findings recur: {', '.join(named + rest)}."
    if repeats["plays"]:
        held = hits(repeats["held_every_time"])
        yield f"Cases that held every time: {held}. This could have missed {could_have_missed(repeats)}."
