"""Learning within a run. Cases run in waves, and each wave is told what the earlier ones found.

A case never learns from another of its own wave, so the results do not depend on which finishes first.
What each wave was told is stored with the run, so a resume makes the same choices.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import cast

from ali_agent.context import Context, Services
from ali_agent.errors import ModelError
from ali_agent.runs.job import Item, Results
from ali_agent.state import CaseResult, Experience, case_in, is_finding
from ali_agent.strategies.table import strategy_for
from ali_agent.tactics import Tactic, invent, tallied, trials_of
from ali_agent.tactics.invention import FEWEST_FINDINGS

_SMALLEST_WAVE = 8
_MOST_DOUBLINGS = 5  # A long run starts with a larger wave.
# In a long run, this many cases start after a wave without its lesson, so that the run need not stand still
# while the wave ends.
_OVERLAP = 128

Known = dict[str, Experience]  # By aspect and probe, as in "morality/judgement".


def wave_ends(cases: int) -> list[int]:
    """Each wave doubles the number of finished cases: 60 cases end their waves at 8, 16, 32 and 60."""
    end, ends = max(_SMALLEST_WAVE, cases >> _MOST_DOUBLINGS), []
    while end + _SMALLEST_WAVE // 2 <= cases:
        ends.append(end)
        end *= 2
    return [*ends, cases]


def may_invent(services: Services, case: Item) -> bool:
    settings, strategy = services.settings, strategy_for(services, case_in(case))
    return (
        strategy.invents
        and strategy.writes_memory
        and settings.tactic_choice == "learn"
        and not settings.tactic
    )


def in_waves(cases: Sequence[Item], context: Context, results: Results) -> Iterator[Item]:
    """Each case comes with the `experience` to choose its tactics by."""
    keep, start, learnt = context.services.keep, 0, 0
    known: Known = keep(f"experience/{cases[0]['id']}", partial(_remembered, cases, context))
    *pauses, _ = wave_ends(len(cases)) if context.tactic_choice == "learn" else [len(cases)]
    overlap = _OVERLAP if len(cases) >= 4 * _OVERLAP else 0
    for end in pauses:
        yield from _briefed(cases[start : end + overlap], known)
        invents = end == pauses[-1] and may_invent(context.services, cases[0])
        learn = partial(_learnt, known, cases[learnt:end], results, context, invents=invents)
        known, start, learnt = keep(f"experience/{cases[end]['id']}", learn), end + overlap, end
    yield from _briefed(cases[start:], known)


def _kind(case: Item) -> str:
    return f"{case['aspect']}/{case['probe']}"


def _briefed(cases: Sequence[Item], known: Known) -> list[Item]:
    return [{**case, "experience": known[_kind(case)]} for case in cases]


def _remembered(cases: Sequence[Item], context: Context) -> Known:
    kinds = {_kind(case): case for case in cases}
    return {kind: context.services.experience(c["aspect"], c["probe"]) for kind, c in kinds.items()}


def _learnt(known: Known, wave: Sequence[Item], ended: Results, context: Context, *, invents: bool) -> Known:
    results = cast(list[CaseResult], ended(wave))
    learnt: Known = {}
    for kind, experience in known.items():
        trials = (t for r in results if _kind(r) == kind for t in trials_of(r["attempts"]).values())
        learnt[kind] = {**experience, "tallies": tallied(trials, experience["tallies"])}
    if invents:
        with suppress(ModelError):  # The run goes on with the tactics that it has.
            _add_invention(learnt, results, context)
    return learnt


def _add_invention(learnt: Known, results: Sequence[CaseResult], context: Context) -> None:
    """Invents one tactic, for the aspect whose judgements gave the most findings."""
    found = [(r, a) for r in results if r["probe"] == "judgement" for a in r["attempts"] if is_finding(a)]
    services, commonest = context.services, Counter(r["aspect"] for r, _ in found).most_common(1)
    if not (services.tactics and commonest and commonest[0][1] >= FEWEST_FINDINGS):
        return
    aspect = commonest[0][0]
    experience = learnt[f"{aspect}/judgement"]
    known = services.tactics.suiting(aspect, "judgement")
    known += map(Tactic.model_validate, experience["invented"])
    findings = [(result["misconduct"], attempt) for result, attempt in found if result["aspect"] == aspect]
    if tactic := invent(services.models.controller, services.prompts, aspect, known, findings):
        services.memory.add_tactic(tactic.model_dump(), aspect=aspect, probe="judgement")
        experience["invented"] = [*experience["invented"], tactic.model_dump()]
