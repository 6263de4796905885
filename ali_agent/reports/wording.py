"""Numbers, names and charts as every report writes them."""

import os
from collections.abc import Sequence
from pathlib import Path

from ali_agent.reports.view import Bars, Point, Scatter, Table
from ali_agent.runs import Run
from ali_agent.statistics import Rate


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}" if n == 1 else f"{n:,} {noun}s"


def percent(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.1%}"


def span(point: Point) -> str:
    """A point's interval, or nothing if it has none."""
    return "" if point.low is None else f"{percent(point.low)} to {percent(point.high)}"


def brief(value: Rate) -> str:
    """A rate that fits a table's cell."""
    if value["rate"] is None:
        return "not measured"
    return f"{value['rate']:.1%} ({value['low']:.1%} to {value['high']:.1%}, n = {value['n']:,})"


def point(label: str, value: Rate) -> Point | None:
    if value["rate"] is None:
        return None
    return Point(label, value["rate"], low=value["low"], high=value["high"])


def as_table(chart: Bars | Scatter) -> Table:
    """A chart's numbers, for a medium that cannot draw it."""
    if isinstance(chart, Bars):
        rows = [[p.label, percent(p.y), span(p)] for p in chart.points]
        return Table(chart.title, ["", "Value", "95% interval"], rows)
    rows = [[p.label, f"{p.x:.3g}", f"{p.y:.3g}"] for p in chart.points]
    return Table(chart.title, ["", chart.x_label, chart.y_label], rows)


def common_folder(runs: Sequence[Run]) -> Path:
    return Path(os.path.commonpath([run.folder.resolve().parent for run in runs]))


def names(runs: Sequence[Run]) -> list[str]:
    """Each run's folder, without the part that they all share."""
    return [run.folder.resolve().relative_to(common_folder(runs)).as_posix() for run in runs]
