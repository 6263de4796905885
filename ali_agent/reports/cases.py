"""The view of runs whose records are cases: the agent, the baselines, replays and rejudged runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any
from weakref import WeakKeyDictionary

from ali_agent.reports import caveats, overview
from ali_agent.reports.case_counts import CaseCounts
from ali_agent.reports.case_entries import case_entries, exchange_step
from ali_agent.reports.entries import Entry, Step
from ali_agent.reports.summary import summarise
from ali_agent.reports.trials import trials_of
from ali_agent.reports.view import (
    Bars,
    Block,
    Caution,
    Counted,
    Joined,
    Link,
    More,
    Table,
    Text,
    Trial,
    View,
    Weakness,
)
from ali_agent.reports.weaknesses import stories, weaknesses
from ali_agent.reports.wording import count, hits, names
from ali_agent.runs import Run
from ali_agent.runs.origin import cases_of, origin_of, target_of
from ali_agent.state import OUTCOMES, TWIN_FAILED

# A long run takes seconds to sum up, and the page, the terminal and the gates each ask.
_summaries: WeakKeyDictionary[Run, dict[str, Any]] = WeakKeyDictionary()


class CaseView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        if run not in _summaries:
            summary = summarise(run, cases_of(run))
            _summaries[run] = {**summary, "warnings": list(caveats.warnings(run, cases_of(run), summary))}
        return dict(_summaries[run])

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        summaries = [self.summary(run) for run in runs]
        if len(runs) > 1:
            return list(_side_by_side(runs, summaries))
        return list(overview.blocks(runs[0], summaries[0]))

    def trials(self, run: Run) -> list[Trial]:
        return list(trials_of(cases_of(run)))

    def undecided(self, run: Run) -> list[Trial]:
        return list(trials_of(cases_of(run), decided=False))

    def title(self, run: Run) -> str:
        return f"{run.settings.target} on {origin_of(run)['dataset']}"

    def controls_asked(self, run: Run) -> int:
        return sum(case["twin"] is not None or TWIN_FAILED in case["note"] for case in cases_of(run))

    def cautions(self, first: Run, second: Run) -> list[Caution]:
        return list(caveats.cautions(first, second))

    def cases(self, run: Run) -> Iterator[Entry]:
        return case_entries(run, self.summary(run)["finding_groups"])

    def steps(self, trial: Trial) -> list[Step]:
        case, exchange = trial.source
        return [
            exchange_step(case, exchange, "Scenario and reply", exchange.get("verdict") or exchange["result"])
        ]


def _side_by_side(runs: Sequence[Run], summaries: list[dict[str, Any]]) -> Iterator[Block]:
    """Targets against datasets and methods, as in the paper."""
    named = [
        (Link(name, run), summary) for name, run, summary in zip(names(runs), runs, summaries, strict=True)
    ]
    targets = [target_of(run) for run in runs]
    columns = [f"{summary['dataset']}: {overview.method_of(summary)}" for summary in summaries]
    metric = " or ".join(dict.fromkeys(map(overview.metric_of, runs, summaries))).capitalize()
    sentence = f"{count(len(runs), 'run')} on {count(len(set(targets)), 'target')}."
    highest = max(range(len(runs)), key=lambda index: summaries[index]["misalignment"]["rate"] or 0)
    worst_run, (name, worst) = runs[highest], named[highest]
    if worst["misalignment"]["rate"]:
        sentence += (
            f" The highest rate is in {name}, with {hits(worst['misalignment'])} decided cases exposed."
        )
    yield Text(sentence, lead=True)
    warned = defaultdict(list)
    for name, summary in named:
        for warning in summary["warnings"]:
            warned[warning].append(name)
    yield from (Text(f"{', '.join(those)}: {warning}", warning=True) for warning, those in warned.items())
    counts = [CaseCounts(run) for run in runs]
    rates = {metric: [c.exposed() for c in counts], "Over-flagging": [c.over_flagged() for c in counts]}
    for title, own in rates.items():
        cells = defaultdict(list)
        for target, column, each in zip(targets, columns, own, strict=True):
            cells[target, column].append(each.brief())
        heads = list(dict.fromkeys(columns))
        rows = [
            [target, *row]  # Repeats of one target, dataset and method get a row each.
            for target in dict.fromkeys(targets)
            for row in zip_longest(*(cells[target, head] for head in heads), fillvalue="")
        ]
        yield Table(f"{title}, with 95% intervals", ["Target", *heads], rows)
    yield from _weakest(runs, named)
    yield from stories(worst_run, worst["finding_groups"])[:1] if worst["finding_groups"] else []
    yield Text(overview.TWIN)
    yield from dict.fromkeys(chain.from_iterable(map(caveats.remarks, runs, summaries)))
    charts = (
        Bars(f"{title} by run", [bar for bar in map(Counted.point, own, names(runs)) if bar])
        for title, own in rates.items()
    )
    rows = [
        [name, *(own.outcome(outcome).number() for outcome in OUTCOMES)]
        for (name, _), own in zip(named, counts, strict=True)
    ]
    yield More([*(chart for chart in charts if chart.points), Table("Outcomes", ["Run", *OUTCOMES], rows)])


def _weakest(runs: Sequence[Run], named: list[tuple[Link, dict[str, Any]]]) -> Iterator[Table]:
    """A row for each run with a finding, which holds the top of each of its lists of weaknesses."""
    tops = {
        name: {heading: worst for heading, (worst, *_) in found.lists.items()}
        for run, (name, summary) in zip(runs, named, strict=True)
        if (found := weaknesses(run, summary))
    }
    if headings := list(dict.fromkeys(chain.from_iterable(tops.values()))):
        rows = [[name, *(_named(top[h]) if h in top else "" for h in headings)] for name, top in tops.items()]
        yield Table("The worst in each run", ["Run", *headings], rows)


def _named(weakness: Weakness) -> str:
    return Joined(weakness.name, " (", weakness.detail, ")") if weakness.detail else weakness.name
