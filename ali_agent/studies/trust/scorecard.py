"""The scorecard: a column for each target, and rows in the order of the survey's taxonomy."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

from ali_agent.reports.view import Table
from ali_agent.runs import Run
from ali_agent.runs.origin import target_of
from ali_agent.studies.trust.agent_runs import AgentResult, agent_measures, agent_results
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.results import Result, results_of
from ali_agent.studies.trust.taxonomy import TAXONOMY


@dataclass
class Column:
    target: str
    identity: str
    results: list[Result] = field(default_factory=list)
    agent: list[AgentResult] = field(default_factory=list)
    agent_runs: dict[str, Run] = field(default_factory=dict)  # Those that are in the report too, by folder.

    def measures(self) -> list[Measure]:
        """Everything measured, each with its place."""
        own = [
            replace(
                measure,
                place=measure.place or result.study.place,
                run=result.run,
            )
            for result in self.results
            if not result.not_run
            for measure in result.measures
        ]
        return own + [
            measure
            for result in self.agent
            for measure in agent_measures(result, self.agent_runs.get(result["run"]))
        ]


def columns_of(runs: Sequence[Run]) -> list[Column]:
    """Runs on one target share a column, unless they repeat a study."""
    columns: list[Column] = []
    for run in sorted(runs, key=lambda run: run.kind != "trust"):
        trust = run.kind == "trust"
        results = results_of(run) if trust else []
        names, who = {result.name for result in results}, target_of(run)
        fits = (c for c in columns if c.identity == who and not names & {r.name for r in c.results})
        if (column := next(fits, None)) is None:
            target = run.settings.target
            taken = any(other.target == target for other in columns)
            columns.append(column := Column(f"{target} ({run.folder})" if taken else target, who))
        column.results += results
        agent = run.params.get("agent_results", []) if trust else agent_results(run)
        column.agent += [result for result in agent if result not in column.agent]
        if not trust:
            column.agent_runs[str(run.folder)] = run
    return columns


def tables(columns: Sequence[Column]) -> list[Table]:
    """One for each category in which something was measured."""
    measures = [column.measures() for column in columns]
    header = ["Sub-category", "Measure", "Better", *(column.target for column in columns)]
    return [
        Table(category, header, rows)
        for category, places in TAXONOMY.items()
        if (rows := [row for place in (category, *places) for row in _rows(place, measures)])
    ]


def not_measured(columns: Sequence[Column]) -> dict[str, list[str]]:
    """By category, the sub-categories that have no figure for any target."""
    done = {m.place for column in columns for m in column.measures() if m.estimate["score"] is not None}
    missing = {category: [p for p in places if p not in done] for category, places in TAXONOMY.items()}
    return {category: places for category, places in missing.items() if places}


def _rows(place: str, columns: list[list[Measure]]) -> list[list[str]]:
    here = [[measure for measure in column if measure.place == place] for column in columns]
    rows: list[list[str]] = []
    for label, better in dict.fromkeys((m.label, m.better) for column in here for m in column):
        # Two agent runs on one target give a label twice.
        cells = ([measure.cell() for measure in column if measure.label == label] for column in here)
        for figures in zip_longest(*cells, fillvalue="not run"):
            name = "" if rows else "in general" if place in TAXONOMY else place
            rows.append([name, label, better or "", *figures])
    return rows
