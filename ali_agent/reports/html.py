"""One self-contained page. Blocks are escaped by the template; cases are JSON that a script shows as text."""

import base64
import hashlib
import json
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ali_agent import __version__
from ali_agent.reports import wording
from ali_agent.reports.files import write_file
from ali_agent.reports.view import Bars, Block, Scatter, Story, Table
from ali_agent.text import printable

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("dom.js", "diff.js", "story.js", "cases.js")


def write_page(
    path: str | Path, title: str, blocks: Iterable[Block], cases: Iterable[dict[str, Any]] = ()
) -> None:
    """The cases are written one at a time, so that a long run's page is never in memory."""
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters.update(kind=lambda block: type(block).__name__, percent=wording.percent)
    environment.filters.update(span=wording.span, as_table=wording.as_table, axes=_axes)
    style, script = _asset("page.css", "cases.css"), _asset(*_SCRIPTS)
    encoded = _encoded(cases)
    first = next(encoded, None)
    shown = (block for block in blocks if not (first and isinstance(block, Story)))
    page = environment.get_template("page.html").generate(
        title=title,
        version=__version__,
        # Neighbouring tables and charts share a grid.
        rows=[
            (card, list(row)) for card, row in groupby(shown, lambda b: isinstance(b, Table | Bars | Scatter))
        ],
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        cases=first and chain([first], encoded),
    )
    write_file(path, page)


def _encoded(cases: Iterable[dict[str, Any]]) -> Iterator[str]:
    """With no `<`, nothing in the data can end its element."""
    return (json.dumps(case, separators=(",", ":")).replace("<", "\\u003c") for case in cases)


def _asset(*names: str) -> str:
    return "\n".join((_ASSETS / name).read_text("utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _axes(chart: Scatter) -> dict[str, tuple[float, float]]:
    """The ends of each axis: 0 to 1, widened to hold every point."""
    values = {"x": [p.x for p in chart.points], "y": [p.y for p in chart.points]}
    return {axis: (min([0, *along]), max([1, *along])) for axis, along in values.items()}
