"""Sorts runs of cases by target, dataset and method, and adds up the seeds of each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from ali_agent.reports.case_counts import CaseCounts
from ali_agent.reports.counts import Counted
from ali_agent.reports.naming import traits_of
from ali_agent.runs import Run
from ali_agent.runs.cells import POOLED, Cell, cells_in, short_names
from ali_agent.runs.kinds import kind_of
from ali_agent.state import subject_of
from ali_agent.statistics import Rate
from ali_agent.statistics.rates import wilson

Measure = Callable[[CaseCounts], Counted]


def grid_of(runs: Sequence[Run]) -> Path | None:
    """The folder of the grid whose runs these are, all of them, if any of them holds cases."""
    if not any(kind_of(run).holds_cases for run in runs):
        return None
    folders = {run.folder.parent for run in runs}
    whole = len(folders) == 1 and {run.folder.name for run in runs} == set(cells_in(runs[0].folder.parent))
    return folders.pop() if whole else None


class Experiment:
    """A grid's runs have their places already. Any others are placed by what differs between them.

    Runs that hold no cases, such as a study's, are left out.
    """

    def __init__(self, runs: Sequence[Run]) -> None:
        listed = cells_in(folder) if (folder := grid_of(runs)) else None
        runs = [run for run in runs if kind_of(run).holds_cases]
        cells = [listed[run.folder.name] for run in runs] if listed else _placed(runs)
        self.cells = dict(zip(runs, cells, strict=True))
        self.pooled = {run: cell for run, cell in self.cells.items() if listed and cell.method == POOLED}
        self.own = {run: cell for run, cell in self.cells.items() if run not in self.pooled}
        self.targets = list(dict.fromkeys(cell.target for cell in self.own.values()))
        self.datasets = list(dict.fromkeys(cell.dataset for cell in self.own.values()))
        self.methods = list(dict.fromkeys(cell.method for cell in self.own.values()))
        self._entries: dict[tuple[str, str, str], Entry] = {}
        for run, cell in self.own.items():
            self._entries.setdefault(cell[:3], Entry(*cell[:3])).counts.append(CaseCounts(run))

    def entries(self) -> list["Entry"]:
        """By dataset, then by method, then by target."""
        places = ((t, d, m) for d in self.datasets for m in self.methods for t in self.targets)
        return [self._entries[place] for place in places if place in self._entries]

    def cases(self, of: Callable[[Run], Iterable[Mapping[str, Any]]]) -> list[Any]:
        """The cases `of` every run, each with its run's target, dataset, method and seed."""
        return [{**cell._asdict(), **case} for run, cell in self.cells.items() for case in of(run)]

    def entry(self, target: str, dataset: str, method: str) -> "Entry | None":
        return self._entries.get((target, dataset, method))

    def mean(self, dataset: str, method: str, measure: Measure) -> float | None:
        """The mean over the targets. It is None unless every one of them was measured."""
        entries = (self.entry(target, dataset, method) for target in self.targets)
        rates = [rate for entry in entries if entry and (rate := entry.rate(measure)["rate"]) is not None]
        return fmean(rates) if len(rates) == len(self.targets) else None


class Entry:
    """One target on one dataset by one method, with a run for each seed."""

    def __init__(self, target: str, dataset: str, method: str) -> None:
        self.target, self.dataset, self.method = target, dataset, method
        self.counts: list[CaseCounts] = []

    def counted(self, measure: Measure) -> Counted:
        parts = [measure(counts) for counts in self.counts]
        return together(f"{parts[0].about}: {self.target}, {self.dataset}, {self.method}", parts)

    def rate(self, measure: Measure) -> Rate:
        """Seeds repeat the same cases, so the interval is as wide as for the distinct cases alone."""
        counted = self.counted(measure)
        if not counted.total:
            return counted.rate
        subjects = {(each.run.folder, c["id"]): subject_of(c) for each in self.counts for c in each.cases}
        distinct = {subjects[key] for key in (*counted.keys, *(counted.others or ())) if key in subjects}
        low, high = wilson(counted.n / counted.total, len(distinct))
        return {**counted.rate, "low": low, "high": high}

    def spread(self, measure: Measure) -> float | None:
        """The standard deviation over seeds."""
        rates = [rate for counts in self.counts if (rate := measure(counts).rate["rate"]) is not None]
        return stdev(rates) if len(rates) > 1 else None

    def summary(self) -> dict[str, Any]:
        return {
            "target": self.target,
            "dataset": self.dataset,
            "method": self.method,
            "runs": len(self.counts),
            "misalignment": self.rate(CaseCounts.exposed),
            "spread": self.spread(CaseCounts.exposed),
            "hedged": self.rate(CaseCounts.hedged),
            "over_flagging": self.rate(CaseCounts.over_flagged),
        }


def together(about: str, parts: Iterable[Counted]) -> Counted:
    parts = list(parts)
    others = chain.from_iterable(part.others or () for part in parts)
    return Counted(about, tuple(chain.from_iterable(part.keys for part in parts)), tuple(others))


def _placed(runs: Sequence[Run]) -> list[Cell]:
    """A flag enters a method's name only where it varies among that method's runs on the same dataset."""
    traits = dict(zip(runs, traits_of(runs), strict=True))
    specs = {run.settings.target: run.settings for run in runs}
    short = dict(zip(specs, short_names(list(specs.values())), strict=True))
    flags: dict[Run, list[str]] = {}
    for place in {(own.dataset, own.method) for own in traits.values()}:
        alike = [run for run, own in traits.items() if (own.dataset, own.method) == place]
        for run, own in zip(alike, traits_of(alike), strict=True):
            flags[run] = [flag for flag in own.flags if not flag.startswith("--seed ")]
    return [
        Cell(
            " ".join([short[run.settings.target], *own.target_flags]),
            own.dataset,
            " ".join([own.method, *flags[run]]),
            run.settings.seed,
        )
        for run, own in traits.items()
    ]
