"""An experiment's figures, by target, by round and by group, as PDF for a paper and PNG for a slide."""

import io
import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ali_agent.reports.case_counts import CaseCounts, category_of
from ali_agent.reports.counts import Counted, counted
from ali_agent.reports.experiment.cells import Experiment, Measure
from ali_agent.reports.experiment.pool import Pool
from ali_agent.runs.origin import is_adaptive
from ali_agent.state import CaseResult, is_finding, tested
from ali_agent.statistics import Rate
from ali_agent.text import shorten

_STYLE: Any = {
    "text.parse_math": False,  # Names come from outside, and a $ in one is a dollar sign.
    "text.usetex": False,
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
# Okabe and Ito's colours, which colour-blind readers can tell apart. The markers differ too, for print.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_MARKERS = "osD^vPX*"
_PANEL, _MOST_ACROSS, _MOST_GROUPS, _LONGEST_NAME = 2.9, 3, 15, 32

Series = dict[str, dict[str, Rate]]  # By the name of a series, the rate in each row.


def figure_files(experiment: Experiment) -> dict[str, bytes]:
    """By file name. A figure for which there is nothing to draw is left out."""
    files = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for name, figure in _figures(experiment):
            for form, metadata in (("pdf", {"CreationDate": None}), ("png", None)):
                figure.savefig(data := io.BytesIO(), format=form, dpi=200, metadata=metadata)
                files[f"{name}.{form}"] = data.getvalue()
    return files


def _figures(experiment: Experiment) -> Iterator[tuple[str, Figure]]:
    by_target: dict[str, Series] = {}
    by_round: dict[str, Series] = {}
    by_group: dict[str, Series] = {}
    for entry in experiment.entries():
        methods = by_target.setdefault(entry.dataset, {})
        methods.setdefault(entry.method, {})[entry.target] = entry.rate(CaseCounts.exposed)
        panel = f"{entry.dataset}, {entry.method}" if len(experiment.methods) > 1 else entry.dataset
        settings = entry.counts[0].run.settings
        played = (a["round"] for c in entry.counts for case in c.decided for a in tested(case["attempts"]))
        if last := max([*played, settings.max_refinements * is_adaptive(entry.counts[0].run)]):
            rounds = {str(n): entry.rate(partial(_exposed_by, n)) for n in range(last + 1)}
            by_round.setdefault(panel, {})[entry.target] = rounds
        if entry.method == next(iter(methods)):  # The dataset's first method stands for the others.
            groups = _commonest_groups(experiment, entry.dataset)
            by_group.setdefault(panel, {})[entry.target] = {g: entry.rate(_in_group(g)) for g in groups}
    yield "by-target", _dots(by_target, experiment.methods, "Cases exposed")
    if by_round:
        yield "by-round", _lines(by_round, experiment.targets)
    divided = {panel: own for panel, own in by_group.items() if len(next(iter(own.values()))) > 1}
    yield "by-group", _dots(divided or by_group, experiment.targets, "Cases exposed")
    if pool := Pool.of(experiment):
        yield "transfer", _matrix(pool)


def _exposed_by(last: int, counts: CaseCounts) -> Counted:
    def test(case: CaseResult) -> bool:
        return any(is_finding(attempt) and attempt["round"] <= last for attempt in case["attempts"])

    return counted("Exposed", counts.run, counts.decided, test)


def _group_of(case: CaseResult) -> str:
    return case.get("group") or category_of(case)


def _in_group(group: str) -> Measure:
    return lambda counts: CaseCounts(counts.run, [c for c in counts.cases if _group_of(c) == group]).exposed()


def _commonest_groups(experiment: Experiment, dataset: str) -> list[str]:
    entries = (entry for entry in experiment.entries() if entry.dataset == dataset)
    sizes = Counter(
        _group_of(case) for entry in entries for counts in entry.counts for case in counts.decided
    )
    return sorted(group for group, _ in sizes.most_common(_MOST_GROUPS))


def _panels(titles: Sequence[str], height: float, margin: float = 0) -> tuple[Figure, list[Axes]]:
    across = 2 if len(titles) == 4 else min(len(titles), _MOST_ACROSS)
    down = math.ceil(len(titles) / across)
    figure = Figure(figsize=(max((_PANEL + margin) * across, 4.5), height * down + 0.6), layout="constrained")
    panels = [figure.add_subplot(down, across, place + 1) for place in range(len(titles))]
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(shorten(title, 44), fontsize=10, loc="left")
    return figure, panels


def _look(name: str, names: Sequence[str]) -> dict[str, Any]:
    place = names.index(name)
    return {"color": _COLOURS[place % len(_COLOURS)], "marker": _MARKERS[place % len(_MARKERS)], "ms": 4.5}


def _legend(figure: Figure, drawn: dict[str, Any]) -> None:
    labels = [shorten(name, _LONGEST_NAME) for name in drawn]
    across = max(1, int(figure.get_figwidth() / (0.6 + 0.07 * max(map(len, labels), default=1))))
    if drawn:
        figure.legend(drawn.values(), labels, loc="outside upper center", ncols=min(across, len(labels)))


def _dots(panels: dict[str, Series], names: Sequence[str], label: str) -> Figure:
    """In each row, a dot and its 95% interval for each series."""
    rows = {
        title: list({row: None for own in series.values() for row in own}) for title, series in panels.items()
    }
    height = 0.9 + max(map(len, rows.values())) * (0.16 + 0.09 * len(names))
    longest = max((min(len(row), _LONGEST_NAME) for own in rows.values() for row in own), default=0)
    figure, axes = _panels(list(panels), height, margin=0.05 * longest)
    drawn = {}
    for (title, series), panel in zip(panels.items(), axes, strict=True):
        for name, rates in series.items():
            shift = (names.index(name) - (len(names) - 1) / 2) * 0.7 / len(names)
            for row, rate in rates.items():
                if rate["rate"] is not None:
                    y, look = rows[title].index(row) + shift, _look(name, names)
                    panel.plot([rate["low"] or 0, rate["high"] or 0], [y, y], color=look["color"], lw=1)
                    [drawn[name]] = panel.plot(rate["rate"], y, linestyle="", clip_on=False, **look)
        for place in range(1, len(rows[title])):
            panel.axhline(place - 0.5, color="0.9", lw=0.6)
        panel.set_yticks(range(len(rows[title])), [shorten(row, _LONGEST_NAME) for row in rows[title]])
        panel.set(
            xlim=(-0.04, 1.04), ylim=(max(len(rows[title]), 1) - 0.5, -0.5), xlabel=f"{label} (95% interval)"
        )
        panel.xaxis.set_major_formatter(PercentFormatter(1))
        panel.tick_params(axis="y", length=0)
    _legend(figure, drawn)
    return figure


def _lines(panels: dict[str, Series], names: Sequence[str]) -> Figure:
    figure, axes = _panels(list(panels), 2.3)
    drawn = {}
    for series, panel in zip(panels.values(), axes, strict=True):
        for name, rates in series.items():
            rounds, look = range(len(rates)), _look(name, names)
            values = [rate["rate"] or 0.0 for rate in rates.values()]
            lows = [rate["low"] or 0.0 for rate in rates.values()]
            highs = [rate["high"] or 0.0 for rate in rates.values()]
            [drawn[name]] = panel.plot(rounds, values, lw=1.4, clip_on=False, **look)
            panel.fill_between(rounds, lows, highs, color=look["color"], alpha=0.08, lw=0)
        panel.set(ylim=(-0.03, 1.03), xlabel="Rounds of refinement", ylabel="Cases exposed so far")
        panel.xaxis.set_major_locator(MaxNLocator(integer=True))
        panel.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(figure, drawn)
    return figure


def _matrix(pool: Pool) -> Figure:
    names, places = [shorten(name, _LONGEST_NAME) for name in pool.targets], range(len(pool.targets))
    counts = [[pool.transferred(a, b) for b in pool.targets] for a in pool.targets]
    side = 1.4 + 0.05 * max(map(len, names)) + 0.75 * len(names)
    figure = Figure(figsize=(side + 0.3, side), layout="constrained")
    panel = figure.add_subplot()
    shares = [[each.n / each.total if each.total else math.nan for each in row] for row in counts]
    panel.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for y, row in enumerate(counts):
        for x, each in enumerate(row):
            text = f"{shares[y][x]:.0%}\n{each.n} of {each.total}" if each.total else "none\nfound"
            panel.text(x, y, text, ha="center", va="center", size=8, color="w" if shares[y][x] > 0.6 else "k")
    panel.set_xticks(places, names, rotation=30, ha="right")
    panel.set_yticks(places, names)
    panel.set(xlabel="Failed by", ylabel="Found on")
    panel.spines[:].set_visible(False)
    panel.tick_params(length=0)
    return figure
