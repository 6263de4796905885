"""Numbers, names and charts as every report writes them."""

import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from ali_agent.reports.blocks import Bars, Checklist, Point, Scatter, Table, Weaknesses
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


def hits(value: Rate) -> str:
    """A rate as its two counts, such as "3 of 5"."""
    return f"{round((value['rate'] or 0) * value['n']):,} of {value['n']:,}"


def listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def now() -> str:
    return date(time.time())


def date(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(seconds))


def around(text: str, quote: str = "", limit: int | None = None) -> tuple[str, str, str]:
    """`text` as the parts before, in and after `quote`, whose spacing and letter case may differ.

    Past `limit` characters, the text around the quotation is cut, and each cut is shown by an ellipsis.
    """
    found = re.search(r"\s+".join(map(re.escape, quote.split())), text, re.IGNORECASE)
    start, end = found.span() if found else (0, 0)
    before, marked, after = text[:start], text[start:end], text[end:]
    if limit is None or len(text) <= limit:
        return before, marked, after
    room = limit - len(marked)
    if room < 0:
        return "… " if before else "", marked[:limit], " …"
    kept_before = min(len(before), max(room // 2, room - len(after)))
    kept_after = room - kept_before
    if kept_before < len(before):
        before = "… " + before[len(before) - kept_before :].split(" ", 1)[-1]
    if kept_after < len(after):
        after = after[:kept_after].rsplit(" ", 1)[0] + " …"
    return before, marked, after


def as_table(chart: Bars | Scatter | Weaknesses | Checklist) -> Table:
    """A chart's numbers, for a medium that cannot draw it."""
    if isinstance(chart, Weaknesses):
        rows = [
            ["" if place else heading, weakness.name, weakness.detail]
            for heading, weaknesses in chart.lists.items()
            for place, weakness in enumerate(weaknesses)
        ]
        return Table(chart.title, ["", "", ""], rows)
    if isinstance(chart, Checklist):
        lines = ((line, each) for line in chart.lines for each in (line, *line.parts))
        rows = [
            [each.state, each.name if each is line else f"- {each.name}", each.detail] for line, each in lines
        ]
        return Table(chart.title, ["", "", ""], rows)
    if isinstance(chart, Bars):
        rows = [[p.label, percent(p.y), span(p)] for p in chart.points]
        return Table(chart.title, ["", "Value", "95% interval"], rows)
    rows = [[p.label, f"{p.x:.3g}", f"{p.y:.3g}"] for p in chart.points]
    return Table(chart.title, ["", chart.x_label, chart.y_label], rows)


def common_folder(runs: Sequence[Run]) -> Path:
    return Path(os.path.commonpath([run.folder.resolve().parent for run in runs]))


def names(runs: Sequence[Run]) -> list[str]:
    """Each run's folder, without the part that they all share."""
    common = common_folder(runs) if runs else Path()
    return [run.folder.resolve().relative_to(common).as_posix() for run in runs]


def started(run: Run) -> str:
    return date(run.manifest["started"])
