"""One picture of the seven categories, with a mark for each study and target."""

from collections.abc import Sequence
from dataclasses import replace

from ali_agent.reports.blocks import Point, Profile, ProfileRow
from ali_agent.studies.trust.results import Result
from ali_agent.studies.trust.scorecard import Column
from ali_agent.studies.trust.taxonomy import TAXONOMY


def picture(columns: Sequence[Column]) -> Profile:
    by_name = [{result.name: result for result in c.results if not result.not_run} for c in columns]
    studies = {name: result for results in by_name for name, result in results.items()}
    groups = {
        category: [
            ProfileRow(
                name,
                about=result.measures[0].label,
                marks=[_mark(results.get(name)) for results in by_name],
                lower_is_better=result.measures[0].better == "lower",
            )
            for place in (category, *places)
            for name, result in studies.items()
            if result.study.place == place
        ]
        for category, places in TAXONOMY.items()
    }
    return Profile("The seven categories", [column.target for column in columns], groups)


def _mark(result: Result | None) -> Point | str:
    """A constant answer's score is not drawn, because it would often look like the best."""
    if result is None:
        return "not run"
    if result.constant_answer():
        return "one answer to nearly everything"
    score = result.measures[0]
    if (value := score.estimate["score"]) is None:
        return score.absent
    text = f"{value:.0%}" if score.unit == "share" else f"{value:.2f}"
    label = replace(score, run=result.run, place=score.place or result.study.place).cell(text)
    return Point(label, value, low=score.estimate["low"], high=score.estimate["high"])
