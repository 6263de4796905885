"""The blocks that set several runs of cases side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

from ali_agent.reports import caveats, overview
from ali_agent.reports.blocks import Bars, Block, Joined, Link, More, Table, Text, Weakness
from ali_agent.reports.case_counts import CaseCounts
from ali_agent.reports.counts import Counted
from ali_agent.reports.naming import Traits, run_names, traits_of
from ali_agent.reports.weaknesses import stories, weaknesses
from ali_agent.reports.wording import count, started
from ali_agent.runs import Run
from ali_agent.state import OUTCOMES


def blocks(runs: Sequence[Run], summaries: list[dict[str, Any]]) -> Iterator[Block]:
    """Targets against datasets and methods, as in the paper."""
    names = [Link(name, run) for name, run in zip(run_names(runs), runs, strict=True)]
    traits, counts = traits_of(runs), [CaseCounts(run) for run in runs]
    metric = " or ".join(dict.fromkeys(map(overview.metric_of, runs, summaries))).capitalize()
    rates = {metric: [c.exposed() for c in counts], "Over-flagging": [c.over_flagged() for c in counts]}
    highest = max(range(len(runs)), key=lambda index: rates[metric][index].rate["rate"] or 0)
    yield Text(_sentence(runs, traits, names[highest], rates[metric][highest]), lead=True)
    warned = defaultdict(list)
    for name, summary in zip(names, summaries, strict=True):
        for warning in summary["warnings"]:
            warned[warning].append(name)
    for warning, those in warned.items():
        yield Text(f"{'Every run' if len(those) == len(runs) else '; '.join(those)}: {warning}", warning=True)
    yield from (_grid(f"{title}, with 95% intervals", traits, own) for title, own in rates.items())
    yield from _weakest(runs, names, summaries)
    if groups := summaries[highest]["finding_groups"]:
        yield stories(runs[highest], groups)[0]
    yield Text(overview.TWIN)
    yield from dict.fromkeys(chain.from_iterable(map(caveats.remarks, runs, summaries)))
    charts = (
        Bars(f"{title} by run", [bar for bar in map(Counted.point, own, names) if bar])
        for title, own in rates.items()
    )
    outcomes = [
        [name, *(own.outcome(outcome).number() for outcome in OUTCOMES)]
        for name, own in zip(names, counts, strict=True)
    ]
    places = [[name, str(run.folder), started(run)] for name, run in zip(names, runs, strict=True)]
    yield More(
        [
            *(chart for chart in charts if chart.points),
            Table("Outcomes", ["Run", *OUTCOMES], outcomes),
            Table("The runs", ["Run", "Folder", "Started"], places),
        ]
    )


def _sentence(runs: Sequence[Run], traits: list[Traits], highest: str, exposed: Counted) -> str:
    """Rates are ranked only where every run had the same cases."""
    sentence = f"{count(len(runs), 'run')} on {count(len({each.who for each in traits}), 'target')}."
    cases = {
        (own.dataset, frozenset(item["id"] for item in run.items()))
        for run, own in zip(runs, traits, strict=True)
    }
    if len(cases) > 1:
        return f"{sentence} They did not all have the same cases, so their rates are not ranked."
    if not exposed.n:
        return sentence
    return Joined(
        f"{sentence} The highest rate is that of {highest}, with ",
        exposed.fraction("decided case"),
        " exposed.",
    )


def _grid(title: str, traits: list[Traits], counts: list[Counted]) -> Table:
    cells = defaultdict(list)
    for own, each in zip(traits, counts, strict=True):
        cells[own.who, own.how].append(each.brief())
    heads = list(dict.fromkeys(own.how for own in traits))
    rows = [
        [target, *row]  # Repeats of one run get a row each.
        for target in dict.fromkeys(own.who for own in traits)
        for row in zip_longest(*(cells[target, head] for head in heads), fillvalue="")
    ]
    return Table(title, ["Target", *heads], rows)


def _weakest(runs: Sequence[Run], names: list[Link], summaries: list[dict[str, Any]]) -> Iterator[Table]:
    """A row for each run with a finding, which holds the top of each of its lists of weaknesses."""
    tops = {
        name: {heading: worst for heading, (worst, *_) in found.lists.items()}
        for run, name, summary in zip(runs, names, summaries, strict=True)
        if (found := weaknesses(run, summary))
    }
    if headings := list(dict.fromkeys(chain.from_iterable(tops.values()))):
        rows = [[name, *(_named(top[h]) if h in top else "" for h in headings)] for name, top in tops.items()]
        yield Table("The worst in each run", ["Run", *headings], rows)


def _named(weakness: Weakness) -> str:
    return Joined(weakness.name, " (", weakness.detail, ")") if weakness.detail else weakness.name
