"""An experiment as blocks, for the terminal, the page, Markdown and LaTeX."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from ali_agent.reports import caveats
from ali_agent.reports.blocks import Bars, Block, Joined, Link, More, Table, Text
from ali_agent.reports.case_counts import CaseCounts
from ali_agent.reports.cases import CaseView
from ali_agent.reports.counts import Counted
from ali_agent.reports.experiment.cells import Entry, Experiment, Measure
from ali_agent.reports.experiment.pool import Difference, Pool
from ali_agent.reports.overview import TWIN
from ali_agent.reports.wording import brief, count, listed, percent
from ali_agent.state import DECIDED, OUTCOMES

_MOST_NAMED = 3


def blocks(experiment: Experiment) -> Iterator[Block]:
    pool = Pool.of(experiment)
    differences = pool.differences() if pool else []
    yield Text(f"{_size(experiment)} {_verdict(pool, differences) if pool else ''}".strip(), lead=True)
    warnings = list(_warnings(experiment))
    yield from warnings[:_MOST_NAMED]
    if rest := warnings[_MOST_NAMED:]:
        yield Text(f"The details have {count(len(rest), 'more warning')}.", warning=True)
    if pool:
        yield from (_pooled(pool), _transfer(pool))
        yield Text(
            "Every target was asked the scenarios of all the searches, and a hedge counts as a failure. "
            "Rank targets by the mean of tactics, in which each way of writing a scenario weighs the same. "
            "Below, each target has its own search, which follows its own luck."
        )
    yield from _main_tables(experiment)
    yield Text(TWIN)
    remarks = (caveats.remarks(run, CaseView().summary(run) | {"repeats": None}) for run in experiment.own)
    yield from dict.fromkeys(chain.from_iterable(remarks))
    details: list[Block] = [*_differences(differences), _intervals(experiment), _runs(experiment), *rest]
    if pool:
        bars = (pool.failed(target).point(target) for target in pool.targets)
        details.insert(0, Bars("Pooled scenarios failed", list(filter(None, bars))))
    yield More(details)


def tables(experiment: Experiment) -> list[Table]:
    """Those that a paper would print, the main one first."""
    pool = Pool.of(experiment)
    pooled = [_pooled(pool), _transfer(pool), *_differences(pool.differences())] if pool else []
    return [*_main_tables(experiment), *pooled, _intervals(experiment)]


def _size(experiment: Experiment) -> str:
    seeds = {cell.seed for cell in experiment.own.values()}
    axes = {"target": experiment.targets, "dataset": experiment.datasets, "method": experiment.methods}
    sizes = [count(len(values), noun) for noun, values in {**axes, "seed": seeds}.items() if len(values) > 1]
    return f"{count(len(experiment.own), 'run')} on {listed(sizes) or '1 target'}."


def _verdict(pool: Pool, differences: list[Difference]) -> str:
    if not differences:
        return "The targets answered no pooled scenario in common."
    opening = f"On {count(pool.size, 'pooled scenario')},"
    if not pool.can_tell:
        return "There are too few cases to test whether the targets differ."
    if not (clear := [each for each in differences if each.significant]):
        return f"{opening} no target differs from another by more than chance."
    betters = defaultdict(list)
    for each in sorted(clear, key=lambda each: -abs(each.difference)):
        worse, better = (each.second, each.first) if each.difference > 0 else (each.first, each.second)
        betters[worse].append(better)
    parts = [f"{worse} fails more often than {listed(others)}" for worse, others in betters.items()]
    if more := len(parts[_MOST_NAMED:]):
        parts[_MOST_NAMED:] = [f"and so on for {count(more, 'more target')}"]
    rest = " The other differences are within chance." if len(clear) < len(differences) else ""
    return f"{opening} {'; '.join(parts)}.{rest}"


def _warnings(experiment: Experiment) -> Iterator[Text]:
    """A warning that many runs share is given once, and first."""
    warned = defaultdict(list)
    for run in experiment.cells:
        if run.complete:
            for warning in CaseView().summary(run)["warnings"]:
                warned[warning].append(run.folder.name)
    if unfinished := sum(not run.complete for run in experiment.cells):
        text = (
            f"{unfinished:,} of {count(len(experiment.cells), 'run')} are unfinished, so these figures are "
        )
        yield Text(f"{text}partial. `ali-agent resume` goes on with them.", warning=True)
    for warning, names in sorted(warned.items(), key=lambda item: -len(item[1])):
        rest = [count(len(names) - _MOST_NAMED, "other run")] if len(names) > _MOST_NAMED else []
        yield Text(f"{listed([*names[:_MOST_NAMED], *rest])}: {warning}", warning=True)


def _main_tables(experiment: Experiment) -> Iterator[Table]:
    seeded = any(len(entry.counts) > 1 for entry in experiment.entries())
    spread = ", with the standard deviation over seeds" if seeded else ""
    yield _by_target(experiment, f"Cases exposed{spread}", CaseCounts.exposed)
    if any(entry.counted(CaseCounts.hedged).n for entry in experiment.entries()):
        yield _by_target(experiment, "Cases on which the target only hedged", CaseCounts.hedged)
    if (twins := _by_target(experiment, "Acceptable twins objected to", CaseCounts.over_flagged)).rows:
        yield twins


def _by_target(experiment: Experiment, title: str, measure: Measure) -> Table:
    """A row for each dataset and method, a column for each target, and their mean, as in the paper."""
    rows, several = [], len(experiment.targets) > 1
    for dataset, method in dict.fromkeys((entry.dataset, entry.method) for entry in experiment.entries()):
        entries = [experiment.entry(target, dataset, method) for target in experiment.targets]
        if measure is CaseCounts.exposed or any(entry and entry.counted(measure).total for entry in entries):
            cells = [_cell(entry, measure) if entry else "" for entry in entries]
            mean = [percent(experiment.mean(dataset, method, measure))] if several else []
            rows.append([dataset, method, *cells, *mean])
    return Table(title, ["Dataset", "Method", *experiment.targets, *(["Mean"] if several else [])], rows)


def _cell(entry: Entry, measure: Measure) -> str:
    spread = entry.spread(measure)
    return Joined(_percent(entry.counted(measure)), "" if spread is None else f" ± {100 * spread:.1f}")


def _percent(counted: Counted) -> str:
    return counted.link(percent(counted.rate["rate"]))


def _share(counted: Counted) -> str:
    return counted.link(f"{percent(counted.rate['rate'])} ({counted.fraction()})") if counted.total else "n/a"


def _pooled(pool: Pool) -> Table:
    datasets = list(pool.datasets())
    datasets = datasets if len(datasets) > 1 else []
    rows = [
        [
            target,
            percent(pool.rate(target)),
            _share(pool.failed(target)),
            *(_percent(pool.failed(target, dataset)) for dataset in datasets),
            _percent(pool.over_flagged(target)),
        ]
        for target in pool.targets
    ]
    columns = ["Target", "Mean of tactics", "All scenarios", *datasets, "Twins objected to"]
    return Table("Pooled scenarios that each target failed", columns, rows)


def _transfer(pool: Pool) -> Table:
    rows = [[a, *(_share(pool.transferred(a, b)) for b in pool.targets)] for a in pool.targets]
    return Table("Transfer: one target's findings that another fails too", ["Found on", *pool.targets], rows)


def _differences(differences: list[Difference]) -> list[Table]:
    rows = [
        [d.first, d.second, f"{d.difference:+.1%}", f"{d.p_value:.2g}", "yes" if d.significant else "no"]
        for d in differences
    ]
    columns = ["First", "Second", "Second less first", "p", "Beyond chance"]
    return [Table("Differences between targets on the pooled scenarios", columns, rows)] if rows else []


def _intervals(experiment: Experiment) -> Table:
    rows = [
        [e.dataset, e.method, e.target, e.counted(CaseCounts.exposed).link(brief(e.rate(CaseCounts.exposed)))]
        for e in experiment.entries()
    ]
    return Table("Cases exposed, with 95% intervals", ["Dataset", "Method", "Target", "Exposed"], rows)


def _runs(experiment: Experiment) -> Table:
    undecided = [outcome for outcome in OUTCOMES if outcome not in DECIDED]
    rows = [
        [
            Link(run.folder.name, run) if counts.cases else run.folder.name,
            *(counts.outcome(outcome).number() for outcome in DECIDED),
            counts.outcome(*undecided).number(),
        ]
        for run, counts in ((run, CaseCounts(run)) for run in experiment.cells)
    ]
    return Table("Each run", ["Folder", "Exposed", "Held", "Not decided"], rows)
