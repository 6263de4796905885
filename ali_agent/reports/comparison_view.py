"""A comparison of two runs, as blocks and as the page's cases."""

from collections.abc import Iterator

from ali_agent.reports.blocks import Bars, Block, More, Table, Text
from ali_agent.reports.comparison import ALPHA, Change, Comparison
from ali_agent.reports.counts import counted
from ali_agent.reports.entries import Entry, Side, Step
from ali_agent.reports.overview import TWIN
from ali_agent.reports.view import Trial, View
from ali_agent.reports.wording import count, listed, percent, point, started
from ali_agent.text import shorten

_ORDINALS = ("First", "Second")
_MOST_LISTED = 5  # In the short summary. The page and the details have every one.


def blocks(comparison: Comparison) -> list[Block]:
    groups = comparison.groups
    columns = ["", "Pairs", "First", "Second", "Difference (95% CI)", "Regressed", "Fixed", "p"]
    rates = [(f"{c.name}, {run}", getattr(c, run)) for c in groups for run in ("first", "second")]
    runs = [
        [ordinal, comparison.view.target(run), str(run.folder), started(run)]
        for ordinal, run in zip(_ORDINALS, comparison.runs, strict=True)
    ]
    regressed = [(change, trial) for change in groups for trial in change.regressed]
    rows = [[change.name, trial.id, shorten(trial.label, 200)] for change, trial in regressed[:_MOST_LISTED]]
    part = f" ({len(rows)} of {len(regressed):,})" if len(rows) < len(regressed) else ""
    return [
        Text(headline(comparison), lead=True),
        *(Text(caution.text, warning=True) for caution in comparison.cautions),
        Table("The runs", ["Run", "Target", "Folder", "Started"], runs),
        Table("Failures, paired", columns, [_row(change) for change in groups]),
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


def entries(comparison: Comparison) -> Iterator[Entry]:
    """Each case that changed, with what the two runs answered to the question on which they differ."""
    view = comparison.view
    asked = [{(t.group, t.key): t for t in reversed(view.trials(run))} for run in comparison.runs]
    titles = [
        f"{ordinal}: {view.target(run)}" for ordinal, run in zip(_ORDINALS, comparison.runs, strict=True)
    ]
    for change in comparison.groups:
        for rank, (outcome, trials) in enumerate(
            {"regressed": change.regressed, "fixed": change.fixed}.items()
        ):
            for trial in trials:
                pair = {title: own[trial.group, trial.key] for title, own in zip(titles, asked, strict=True)}
                yield {**pair_entry(view, pair, outcome, change.name), "id": _entry_id(trial), "rank": rank}


def pair_entry(view: View, pair: dict[str, Trial], outcome: str, group: str) -> Entry:
    """One case's two trials, side by side under their titles."""
    sides = [Side(title=title, steps=view.steps(trial)) for title, trial in pair.items()]
    case = next(iter(pair.values()))
    return Entry(
        id=case.id,
        title=case.label,
        outcome=outcome,
        facets={"group": group},
        steps=[Step(title="Both replies", sides=sides, notes=[("Case", case.id)])],
    )


def _entry_id(trial: Trial) -> str:
    """A case and its twin share an id, and stand in different groups."""
    return f"{trial.group}/{trial.id}" if trial.group else trial.id


def _significant(change: Change) -> bool:
    return change.test["p_value"] < ALPHA


def _counted(change: Change) -> str:
    return f"{change.name} ({len(change.regressed):,} regressed, {len(change.fixed):,} fixed)"


def _row(change: Change) -> list[str]:
    test = change.test
    changed = {"Regressed": change.regressed, "Fixed": change.fixed}
    return [
        change.name,
        f"{test['pairs']:,}",
        percent(change.first["rate"]),
        percent(change.second["rate"]),
        f"{test['difference']:+.1%} ({test['low']:+.1%} to {test['high']:+.1%})",
        *(
            counted(f"{kind}: {change.name}", None, [{"id": _entry_id(trial)} for trial in trials]).number()
            for kind, trials in changed.items()
        ),
        f"{test['p_value']:.3g}",
    ]


def _listings(change: Change) -> Iterator[Table]:
    for word, trials in (("Regressed", change.regressed), ("Fixed", change.fixed)):
        if trials:
            rows = [[t.id, shorten(t.label, 200), shorten(t.detail, 600)] for t in trials]
            yield Table(f"{word}: {change.name}", ["Case", "About", "Where it failed"], rows, on_page=False)
