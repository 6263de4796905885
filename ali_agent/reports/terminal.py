"""Blocks on standard output. Every string goes in as literal text, never as markup or escapes."""

from collections.abc import Iterable, Iterator
from itertools import zip_longest

from rich import box
from rich import table as rich
from rich.console import Console, RenderableType
from rich.text import Text as Literal

from ali_agent.reports.blocks import (
    Bars,
    Block,
    Figures,
    More,
    Plain,
    Point,
    Scatter,
    Story,
    Table,
    Text,
    Weakness,
    Weaknesses,
    flattened,
)
from ali_agent.reports.wording import around, as_table, percent, span
from ali_agent.text import printable, shorten

_BAR = 24
_PIPED_WIDTH = 120
# What the short summary has room for: characters of a passage and of a list, and entries of a list.
_PASSAGE, _LIST, _WORST = 200, 150, 3
_UNMARKED = 140  # A passage with nothing marked in it matters less, and gets less room.


def show(blocks: Iterable[Block], *, full: bool = False) -> None:
    """Without `full`, details are left out and long passages are cut down to the words that matter."""
    console = Console(highlight=False)
    if piped := not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    blocks = list(blocks)
    shown = list(flattened(block for block in blocks if full or not isinstance(block, More)))
    if not full and any(isinstance(block, More) for block in blocks):
        shown.append(Text("--full prints every table."))
    for block, following in zip_longest(shown, shown[1:]):
        for part in _render(block, console, full):
            console.print(part, soft_wrap=piped and isinstance(part, Literal))
        if following and not (isinstance(block, Text) and isinstance(following, Text | Figures)):
            console.print()


def _render(block: Plain, console: Console, full: bool) -> Iterator[RenderableType]:
    piped = not console.is_terminal
    if not isinstance(block, Text | Figures):
        yield _literal(block.title, "bold")
    match block:
        case Text(warning=True):
            yield _literal(f"Warning: {block.text}", "yellow")
        case Text():
            yield _literal(block.text, "bold" if block.lead else "dim" if block.heading else "")
        case Figures():
            yield _grid([[f.label, f.value, f.detail] for f in block.figures], "", "bold", "dim")
        case Story():
            yield from _labelled(
                {label: _passage(block, label, piped, full) for label in block.passages}, piped
            )
        case Weaknesses() if not full:
            yield from _labelled({name: _literal(_worst(each)) for name, each in block.lists.items()}, piped)
        case Bars():
            rows = [
                [p.label, _bar(p, console.options.ascii_only), percent(p.y), span(p)] for p in block.points
            ]
            yield _grid(rows, "", "", "", "dim")
        case Scatter() | Weaknesses():
            yield _table(as_table(block))
        case Table():
            yield _table(block)


def _labelled(passages: dict[str, Literal], piped: bool) -> Iterator[RenderableType]:
    if piped:  # A line a passage, so that a log can be searched.
        yield from (_literal(f"{label}: ") + text for label, text in passages.items())
        return
    grid = rich.Table.grid(rich.Column(style="cyan"), rich.Column(overflow="fold"), padding=(0, 2))
    for label, text in passages.items():
        grid.add_row(_literal(label), text)
    yield grid


def _passage(story: Story, label: str, piped: bool, full: bool) -> Literal:
    text, quote = story.passages[label].strip(), story.marks.get(label, "")
    if not full:
        text = " ".join(printable(text).split())
    before, marked, after = around(
        text, quote, None if full else _PASSAGE if label in story.marks else _UNMARKED
    )
    if piped and marked and (before or after):  # A log has no colours.
        marked = f"«{marked}»"
    return _literal(before) + _literal(marked, "bold underline") + _literal(after)


def _worst(weaknesses: list[Weakness]) -> str:
    shown = weaknesses[:_WORST]
    parts = [shorten(w.name, _LIST // len(shown)) + (f" ({w.detail})" if w.detail else "") for w in shown]
    rest = len(weaknesses) - len(shown)
    return "; ".join([*parts, f"and {rest:,} more"] if rest else parts)


def _literal(text: str, style: str = "") -> Literal:
    return Literal(printable(text), style=style)


def _bar(point: Point, ascii_only: bool) -> str:
    filled = round(min(max(point.y, 0), 1) * _BAR)
    full, empty = "#." if ascii_only else "█·"
    return full * filled + empty * (_BAR - filled)


def _grid(rows: list[list[str]], *styles: str) -> rich.Table:
    grid = rich.Table.grid(*(rich.Column(style=style, overflow="fold") for style in styles), padding=(0, 2))
    for row in rows:
        grid.add_row(*map(_literal, row))
    return grid


def _table(block: Table) -> rich.Table:
    columns = (rich.Column(_literal(name), overflow="fold") for name in block.columns)
    table = rich.Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, show_header=any(block.columns)
    )
    for row in block.rows:
        table.add_row(*map(_literal, row))
    return table
