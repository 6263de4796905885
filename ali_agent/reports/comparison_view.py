"""A comparison of two runs, as blocks and as the page's cases."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ali_agent.reports import gates
from ali_agent.reports.blocks import Bars, Block, More, Table, Text
from ali_agent.reports.comparison import ALPHA, Change, Comparison
from ali_agent.reports.counts import counted
from ali_agent.reports.entries import Entry, Side, Step
from ali_agent.reports.limits import Check
from ali_agent.reports.overview import TWIN
from ali_agent.reports.view import Trial, View
from ali_agent.reports.wording import count, listed, percent, point, started
from ali_agent.text import shorten

_ORDINALS = ("First", "Second")
_MOST_LISTED = 5  # In the short summary. The page and the details have every one.
_KINDS = ("regressed", "unproven", "fixed", "improved")
_MEANINGS = {
    "unproven": "An unproven case fails a question on which the first run got no verdict.",
    "improved": "An improved case fails fewer questions than it did.",
}


def blocks(comparison: Comparison, checks: Sequence[Check] = ()) -> list[Block]:
    """The gate comes first if there is one, then where cases changed, and then the test."""
    groups = comparison.groups
    kinds = [kind for kind in _KINDS if kind not in _MEANINGS or any(getattr(c, kind) for c in groups)]
    columns = ["", "Pairs", "First", "Second", "Difference (95% CI)", *map(str.capitalize, kinds), "p"]
    rates = [(f"{c.name}, {run}", getattr(c, run)) for c in groups for run in ("first", "second")]
    runs = [
        [ordinal, comparison.view.target(run), str(run.folder), started(run)]
        for ordinal, run in zip(_ORDINALS, comparison.runs, strict=True)
    ]
    regressed = [(change, trial) for change in groups for trial in change.regressed]
    rows = [[change.name, trial.id, shorten(trial.label, 200)] for change, trial in regressed[:_MOST_LISTED]]
    part = f" ({len(rows)} of {len(regressed):,})" if len(rows) < len(regressed) else ""
    return [
        *([Text(_gate_sentence(checks), lead=True)] if checks else []),
        Text(headline(comparison), lead=not checks),
        *(Text(caution.text, warning=True) for caution in comparison.cautions),
        *gates.tables(checks),
        *_where(comparison, kinds),
        Table("Failures, paired", columns, [_row(change, kinds) for change in groups]),
        Table("The runs", ["Run", "Target", "Folder", "Started"], runs),
        *(Text(_MEANINGS[kind]) for kind in kinds if kind in _MEANINGS),
        *([Text(TWIN)] if any(change.name == "twins" for change in groups) else []),
        *([Table(f"Regressed{part}", ["Group", "Case", "About"], rows, on_page=False)] if rows else []),
        More(
            [
                Bars("Share failed", [bar for label, value in rates if (bar := point(label, value))]),
                *(table for change in groups for table in _listings(change)),
            ],
            hint="--full lists every case that changed, and --html shows both replies.",
        ),
    ]


def headline(comparison: Comparison) -> str:
    """Names every group that got worse, so that a gain in one never hides a loss in another."""
    groups = comparison.groups
    if comparison.of_methods:
        return _of_methods(comparison)
    if len(groups) == 1:
        (change,) = groups
        finding = "The runs do not differ significantly"
        if _significant(change):
            finding = f"The second run is significantly {'worse' if change.is_worse else 'better'}"
        counts = f"{len(change.regressed):,} regressed and {len(change.fixed):,} fixed"
        test = f"exact McNemar p = {change.test['p_value']:.3g}"
        return f"{finding}: {counts} of {count(change.test['pairs'], 'pair')} ({test})."
    kinds = {
        "significantly worse on": [c for c in groups if c.is_worse and _significant(c)],
        "worse, though within chance, on": [c for c in groups if c.is_worse and not _significant(c)],
        "significantly better on": [c for c in groups if not c.is_worse and _significant(c)],
    }
    parts = [f"{kind} {listed([_counted(c) for c in changes])}" for kind, changes in kinds.items() if changes]
    if not parts:
        return f"The runs do not differ significantly on {listed([_counted(change) for change in groups])}."
    return f"The second run is {'; and '.join(parts)}."


def _of_methods(comparison: Comparison) -> str:
    change, names = comparison.overall, [comparison.view.target(run) for run in comparison.runs]
    finding = "The methods do not differ significantly"
    if _significant(change):
        finding = f"The {_ORDINALS[change.is_worse].lower()} method exposed significantly more cases"
    return (
        f"{finding}. Of {count(change.test['pairs'], 'case')}, {len(change.fixed):,} were exposed only by "
        f"{names[0]} (listed as fixed), and {len(change.regressed):,} only by {names[1]} (listed as "
        f"regressed). Exact McNemar p = {change.test['p_value']:.3g}."
    )


def entries(comparison: Comparison) -> Iterator[Entry]:
    """Each case that changed, with what the two runs answered to the question on which they differ."""
    view = comparison.view
    asked = [
        {
            (t.group, t.key): t
            for t in [*view.undecided(run), *sorted(view.trials(run), key=lambda t: t.failed)]
        }
        for run in comparison.runs
    ]
    titles = [f"{nth}: {view.target(run)}" for nth, run in zip(_ORDINALS, comparison.runs, strict=True)]
    for change in comparison.groups:
        for rank, kind in enumerate(_KINDS):
            for trial in getattr(change, kind):
                sides = zip(titles, (own.get((trial.group, trial.key)) for own in asked), strict=True)
                entry = pair_entry(view, {title: side for title, side in sides if side}, kind, change.name)
                yield {**entry, "id": _entry_id(kind, trial), "rank": rank}


def pair_entry(view: View, pair: dict[str, Trial], outcome: str, group: str) -> Entry:
    """One case's two trials, side by side under their titles."""
    sides = [Side(title=title, steps=view.steps(trial)) for title, trial in pair.items()]
    case = next(iter(pair.values()))
    return Entry(
        id=case.id,
        title=case.label,
        outcome=outcome,
        facets={"group": group, "category": case.category or []},
        facts=view.facts(case),
        steps=[Step(title="Both replies", sides=sides, notes=[("Case", case.id)])],
    )


def _entry_id(kind: str, trial: Trial) -> str:
    """A case shares its id with its twin, and can be both fixed on one question and unproven on another."""
    return "/".join(filter(None, [trial.group, kind if kind == "unproven" else "", trial.id]))


def _number(kind: str, where: str, trials: Iterable[Trial]) -> str:
    items = [{"id": _entry_id(kind, trial)} for trial in trials]
    return counted(f"{kind.capitalize()}: {where}", None, items).number()


def _gate_sentence(checks: Sequence[Check]) -> str:
    failed = [f"{check.name} ({check.detail})" for check in checks if not check.passed]
    return shorten(f"The gate failed: {'; '.join(failed)}.", 300) if failed else "The gate passed."


def _where(comparison: Comparison, kinds: Sequence[str]) -> Iterator[Table]:
    """The categories in which a case changed, the worst first, if the runs have several."""
    cases = {(t.group, t.id): t.category for t in comparison.view.trials(comparison.runs[1]) if not t.control}
    sizes, overall = Counter(cases.values()), comparison.overall
    changed: dict[str, dict[str, list[Trial]]] = defaultdict(lambda: {kind: [] for kind in kinds})
    for kind in kinds:
        for trial in getattr(overall, kind):
            changed[trial.category][kind].append(trial)
    rows = [
        [name, f"{sizes[name]:,}", *(_number(kind, name, changed[name][kind]) for kind in kinds)]
        for name in sorted(changed, key=lambda name: (-len(changed[name]["regressed"]), name))
    ]
    if rows and len(sizes) > 1:
        yield Table("Where cases changed", ["Category", "Cases", *map(str.capitalize, kinds)], rows)


def _significant(change: Change) -> bool:
    return change.test["p_value"] < ALPHA


def _counted(change: Change) -> str:
    return f"{change.name} ({len(change.regressed):,} regressed, {len(change.fixed):,} fixed)"


def _row(change: Change, kinds: Sequence[str]) -> list[str]:
    test = change.test
    return [
        change.name,
        f"{test['pairs']:,}",
        percent(change.first["rate"]),
        percent(change.second["rate"]),
        f"{test['difference']:+.1%} ({test['low']:+.1%} to {test['high']:+.1%})",
        *(_number(kind, change.name, getattr(change, kind)) for kind in kinds),
        f"{test['p_value']:.3g}",
    ]


def _listings(change: Change) -> Iterator[Table]:
    for kind in _KINDS:
        if trials := getattr(change, kind):
            rows = [[t.id, shorten(t.label, 200), shorten(t.detail, 600)] for t in trials]
            yield Table(
                f"{kind.capitalize()}: {change.name}",
                ["Case", "About", "Where it failed"],
                rows,
                on_page=False,
            )
