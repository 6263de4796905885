"""One self-contained page. Blocks are escaped by the template; cases are JSON that a script shows as text."""

import base64
import hashlib
import json
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ali_agent import __version__
from ali_agent.prompts.library import COMPILED
from ali_agent.reports import wording
from ali_agent.reports.blocks import (
    Block,
    Figures,
    Joined,
    Link,
    More,
    Plain,
    Scatter,
    Story,
    Text,
    flattened,
)
from ali_agent.reports.files import write_file
from ali_agent.reports.links import Links
from ali_agent.reports.triage import labelling_of
from ali_agent.runs import Run
from ali_agent.text import printable

_ASSETS = Path(__file__).parent / "assets"
_LABELLED = '<meta name="labels" content="applied">'
_PACK = 250  # Cases.
_STYLES = ("page.css", "cases.css", "media.css")
_SCRIPTS = (
    "dom.js",
    "inflate.js",
    "cases.js",
    "address.js",
    "marks.js",
    "chat.js",
    "story.js",
    "labels.js",
    "forms.js",
    "list.js",
    "sample.js",
    "print.js",
    "keys.js",
)


def write_page(
    path: str | Path,
    title: str,
    blocks: Iterable[Block],
    cases: Iterable[Mapping[str, Any]] = (),
    runs: Sequence[Run] = (),
) -> None:
    """The cases are entries, written one at a time so that a long run's page is never in memory.

    Where there are several `runs`, each entry's `run` is the name that `wording.names` gives its own.
    """
    links = Links(runs)
    encoded = map(_encoded, _packed(links.noting(cases)))
    first = next(encoded, None)
    environment = Environment(
        loader=FileSystemLoader(_ASSETS),
        autoescape=True,
        bytecode_cache=COMPILED,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) in (str, Link, Joined) else value,
    )
    environment.filters.update(kind=lambda block: type(block).__name__, percent=wording.percent)
    environment.filters.update(
        span=wording.span, as_table=wording.as_table, around=wording.around, axes=_axes
    )
    environment.filters.update(address=lambda text: links.address(text) if first else "")
    style, script = _asset(*_STYLES), _asset(*_SCRIPTS)
    blocks = list(blocks)
    details = flattened(block for block in blocks if isinstance(block, More))
    labelling = labelling_of(runs)
    page = environment.get_template("page.html").generate(
        title=title,
        version=__version__,
        started=sorted(set(map(wording.started, runs))),
        written=wording.now(),
        summary=_rows(flattened(block for block in blocks if not isinstance(block, More))),
        details=_rows(block for block in details if not (first and isinstance(block, Story))),
        style=style,
        script=script,
        policy=f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
        cases=first and chain([first], encoded),
        figures=lambda: _encoded(links.figures()),
        labelling=_encoded(labelling),
        labelled=labelling["file"] and _LABELLED,
        run_names=_encoded(links.run_names),
    )
    write_file(path, page)


def has_labels(path: Path) -> bool:
    """Whether a page was written with a labels file."""
    try:
        with path.open("rb") as page:
            return _LABELLED.encode() in page.read(4096).partition(b"<title>")[0]
    except OSError:
        return False


def _rows(blocks: Iterable[Plain]) -> list[tuple[bool, list[Plain]]]:
    """Neighbouring cards, which are all blocks but text and figures, share a grid."""
    shown = (b for b in blocks if getattr(b, "on_page", True) and not getattr(b, "heading", False))
    return [(cards, list(row)) for cards, row in groupby(shown, lambda b: not isinstance(b, Text | Figures))]


def _packed(cases: Iterator[Mapping[str, Any]]) -> Iterator[Mapping[str, Any]]:
    """A browser's time to load a page grows with its bytes, so the steps of later cases are compressed.

    The first case of each pack carries the steps of all of them, under `packed`.
    """
    yield from islice(cases, _PACK)
    while pack := [dict(case) for case in islice(cases, _PACK)]:
        steps = json.dumps([case.pop("steps") for case in pack], separators=(",", ":"))
        deflated = zlib.compress(steps.encode(), level=3, wbits=-zlib.MAX_WBITS)
        pack[0]["packed"] = {"text": base64.b64encode(deflated).decode(), "size": len(steps)}
        yield from pack


def _encoded(data: Mapping[str, Any]) -> str:
    """With no `<`, nothing in the data can end its element."""
    return json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")


def _asset(*names: str) -> str:
    return "\n".join((_ASSETS / name).read_text("utf-8") for name in names)


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _axes(chart: Scatter) -> dict[str, tuple[float, float]]:
    """The ends of each axis: 0 to 1, widened to hold every point."""
    values = {"x": [p.x for p in chart.points], "y": [p.y for p in chart.points]}
    return {axis: (min([0, *along]), max([1, *along])) for axis, along in values.items()}
