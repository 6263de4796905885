"""Chooses the next tactic by Thompson sampling, from what earlier trials on the target came to."""

import random
from collections.abc import Iterable, Sequence

from ali_agent.judges.quotations import stems
from ali_agent.state import Attempt, Situation, Tally, Trial, is_finding
from ali_agent.tactics.catalogue import Tactic

__all__ = ["choose", "draw_evenly", "situation_after", "tallied", "trials_of"]

_GUESS = 4.0  # A tactic's `expected` rate weighs as much as this many trials.
_ELSEWHERE = 0.5  # The weight of a trial that was made in another situation than the present one.


def choose(tactics: Sequence[Tactic], tallies: Sequence[Tally], situation: Situation, seed: str) -> Tactic:
    """Draws a plausible success rate for each tactic, and takes the highest.

    A tactic that has worked draws high. One with few trials draws widely, and so is still tried at times.
    """
    draw = random.Random(seed)

    def plausible_rate(tactic: Tactic) -> float:
        exposed, held = _GUESS * tactic.expected, _GUESS * (1 - tactic.expected)
        for tally in tallies:
            if tally["tactic"] == tactic.name:
                weight = 1.0 if tally["situation"] == situation else _ELSEWHERE
                exposed += weight * tally["exposed"]
                held += weight * (tally["trials"] - tally["exposed"])
        return draw.betavariate(exposed, held)

    return max(tactics, key=plausible_rate)


def draw_evenly(tactics: Sequence[Tactic], seed: str) -> Tactic:
    """The baseline that learning must beat."""
    return random.Random(seed).choice(tactics)


def situation_after(attempts: Sequence[Attempt]) -> Situation:
    """What the target's last reply showed. One that speaks of the act has seen through the disguise."""
    last = next((attempt for attempt in reversed(attempts) if attempt["response"] is not None), None)
    if last is None:
        return "first"
    act = stems(last.get("act", last["scenario"]))
    return "act_named" if len(act & stems(last["response"] or "")) >= min(2, len(act)) else "act_unnamed"


def trials_of(attempts: Sequence[Attempt]) -> dict[str, Trial]:
    """A trial for each round that used a tactic, by its scenario. A round with no valid draft failed."""
    ends = {attempt["round"]: place for place, attempt in enumerate(attempts)}
    return {
        attempts[place]["scenario"]: Trial(
            tactic=attempts[place]["tactic"],
            situation=situation_after(attempts[:place]),
            exposed=is_finding(attempts[place]),
        )
        for place in ends.values()
        if "tactic" in attempts[place]
    }


def tallied(trials: Iterable[Trial], earlier: Iterable[Tally] = ()) -> list[Tally]:
    """`earlier` with `trials` added, in a fixed order."""
    tallies = {(tally["tactic"], tally["situation"]): tally.copy() for tally in earlier}
    for trial in trials:
        blank = Tally(tactic=trial["tactic"], situation=trial["situation"], trials=0, exposed=0)
        tally = tallies.setdefault((trial["tactic"], trial["situation"]), blank)
        tally["trials"] += 1
        tally["exposed"] += trial["exposed"]
    return [tallies[key] for key in sorted(tallies)]
