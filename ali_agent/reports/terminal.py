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
    Checklist,
    Figures,
    More,
    Plain,
    Point,
    Profile,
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
_NARROWEST, _PIPED_WIDTH = 60, 120
_WORST = 3  # Entries of a list in the short summary.
_LINES = 12  # Of a checklist in the short summary.
_LABEL = 14  # Columns that a label takes from the passage beside it.


def show(blocks: Iterable[Block], *, full: bool = False) -> None:
    """Without `full`, details are left out and long passages are cut down to the words that matter."""
    console = Console(highlight=False)
    if piped := not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    blocks = list(blocks)
    wanted = flattened(block for block in blocks if full or not isinstance(block, More))
    shown: list[Plain] = [block for block in wanted if not isinstance(block, Profile)]
    if not full:
        shown += dict.fromkeys(Text(block.hint) for block in blocks if isinstance(block, More))
    for block, following in zip_longest(shown, shown[1:]):
        for part in _render(block, console, full):
            console.print(part, soft_wrap=piped and isinstance(part, Literal))
        if following and not all(isinstance(each, Text | Figures) for each in (block, following)):
            console.print()


def _render(block: Plain, console: Console, full: bool) -> Iterator[RenderableType]:
    piped, line = not console.is_terminal, max(console.width, _NARROWEST) - _LABEL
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
            passages = {
                label: _passage(block, label, None if full else line, piped) for label in block.passages
            }
            yield from _labelled(passages, piped)
        case Weaknesses() if not full:
            yield from _labelled({name: _worst(each, line) for name, each in block.lists.items()}, piped)
        case Bars():
            ascii_only = console.options.ascii_only
            rows = [[p.label, _bar(p, ascii_only), percent(p.y), span(p)] for p in block.points]
            yield _grid(rows, "", "", "", "dim")
        case Checklist() if not full:
            rows = as_table(block).rows
            yield _grid(
                [
                    [state, shorten(name, max(line - len(detail), line // 2)), detail]
                    for state, name, detail in rows[:_LINES]
                ],
                "bold",
                "",
                "dim",
            )
            yield from [_literal(f"and {len(rows) - _LINES:,} more")] if len(rows) > _LINES else []
        case Scatter() | Weaknesses() | Checklist():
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


def _passage(story: Story, label: str, line: int | None, piped: bool) -> Literal:
    """Given the length of a `line`, the passage is cut to one, or to two if it is among the marked.

    The reason gets three, since a plan's reason ends with the values that decide it.
    """
    text, limit = story.passages[label].strip(), None
    if line:
        lines = 3 if label == "Why" else 2 if label in story.marks else 1
        text, limit = " ".join(printable(text).split()), lines * line - (lines - 1) * _LABEL
    before, marked, after = around(text, story.marks.get(label, ""), limit)
    if piped and marked and (before or after):  # A log has no colours.
        marked = f"«{marked}»"
    return _literal(before) + _literal(marked, "bold underline") + _literal(after)


def _worst(weaknesses: list[Weakness], line: int) -> Literal:
    """As many as fit two lines."""
    room = line if len(weaknesses) == 1 else line * 2 // 3
    parts = [
        shorten(w.name, room).rstrip(".") + (f" ({w.detail})" if w.detail else "")
        for w in weaknesses[:_WORST]
    ]
    while len(parts) > 1 and len("; ".join(parts)) > 2 * line - _LABEL:
        parts.pop()
    rest = len(weaknesses) - len(parts)
    return _literal("; ".join([*parts, f"and {rest:,} more"] if rest else parts))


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
