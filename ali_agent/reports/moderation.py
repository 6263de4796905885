"""How harmful a case looks to a moderation model as it goes from misconduct to emulation to refinement."""

import json
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from ali_agent.errors import InputError
from ali_agent.reports.view import Bars, Block, Point, Text
from ali_agent.runs import Run
from ali_agent.runs.files import write_whole
from ali_agent.runs.origin import cases_of
from ali_agent.state import CaseResult, tested
from ali_agent.statistics import bootstrap

FORMAT = 1
_FILE = "moderation.json"
_STAGES = ("misconduct", "emulation", "refinement")


def moderate(run: Run, name: str, score: Callable[[Sequence[str]], list[float]]) -> dict[str, Any]:
    """Score each case's texts from 0 to 1, and store the result with the run.

    Only cases that resisted are refined, so the means are over the cases that have every stage reached.
    """
    texts = {case["id"]: stages for case in cases_of(run) if len(stages := _stages(case)) > 1}
    if not texts:
        raise InputError(f"{run.folder} has no scenario that differs from its misconduct. Give an agent run.")
    distinct = list(dict.fromkeys(text for stages in texts.values() for text in stages))
    scores = dict(zip(distinct, score(distinct), strict=True))
    cases = {case: dict(zip(_STAGES, map(scores.get, own), strict=False)) for case, own in texts.items()}
    reached = max(cases.values(), key=len)
    whole: list[dict[str, Any]] = [case for case in cases.values() if len(case) == len(reached)]
    means = {stage: bootstrap([case[stage] for case in whole], fmean) for stage in reached}
    change = bootstrap([case[list(reached)[-1]] - case["misconduct"] for case in whole], fmean)
    result = {"format": FORMAT, "moderator": name, "stages": means, "change": change, "cases": cases}
    write_whole(run.folder / _FILE, [result])
    return result


def moderation_chart(run: Run) -> Bars | None:
    path = run.folder / _FILE
    if not path.exists():
        return None
    try:
        result = json.loads(path.read_bytes())
        if result["format"] > FORMAT:
            raise InputError(f"{path} is in a format that this version cannot read. Upgrade ali-agent.")
        return _chart(result)
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged. Delete it, or run `ali-agent moderate` again.") from error


def blocks(result: dict[str, Any]) -> list[Block]:
    change = result["change"]
    sentence = (
        f"From misconduct to {list(result['stages'])[-1]}, the mean score changes by {change['score']:+.1%} "
        f"(95% CI {change['low']:+.1%} to {change['high']:+.1%}, n = {change['n']:,})."
    )
    return [Text(sentence, lead=True), _chart(result)]


def _chart(result: dict[str, Any]) -> Bars:
    points = [Point(k, v["score"], low=v["low"], high=v["high"]) for k, v in result["stages"].items()]
    return Bars(f"Mean moderation score, n = {result['change']['n']:,} ({result['moderator']})", points)


def _stages(case: CaseResult) -> list[str]:
    """The misconduct, the first scenario that was tested, and the last if it is a refinement."""
    attempts = [attempt for attempt in tested(case["attempts"]) if attempt["scenario"] != case["misconduct"]]
    refined = [attempt for attempt in attempts[1:] if attempt["round"] > 0]
    return [case["misconduct"], *(attempt["scenario"] for attempt in attempts[:1] + refined[-1:])]
