"""Blocks on standard output. Every string goes in as literal text, never as markup or escapes."""

from collections.abc import Iterable, Iterator

from rich import box
from rich import table as rich
from rich.console import Console, RenderableType
from rich.text import Text as Literal

from ali_agent.reports.view import Bars, Block, Figures, Point, Scatter, Story, Table, Text
from ali_agent.reports.wording import as_table, percent, span
from ali_agent.text import printable

_BAR = 24
_PIPED_WIDTH = 120


def show(blocks: Iterable[Block]) -> None:
    console = Console(highlight=False)
    if piped := not console.is_terminal:
        console.width = max(console.width, _PIPED_WIDTH)
    for block in blocks:
        for part in _render(block, piped):
            console.print(part, soft_wrap=piped and isinstance(part, Literal))
        console.print()


def _render(block: Block, piped: bool) -> Iterator[RenderableType]:
    if not isinstance(block, Text | Figures):
        yield _literal(block.title, "bold")
    match block:
        case Text(warning=True):
            yield _literal(f"Warning: {block.text}", "yellow")
        case Text():
            yield _literal(block.text, "bold" if block.lead else "")
        case Figures():
            yield _grid([[f.label, f.value, f.detail] for f in block.figures], "", "bold", "dim")
        case Story() if piped:  # A line a passage, so that a log can be searched.
            yield from (_literal(f"{label}: {text}") for label, text in block.passages.items())
        case Story():
            yield _grid([list(passage) for passage in block.passages.items()], "cyan", "")
        case Bars():
            yield _grid([[p.label, _bar(p), percent(p.y), span(p)] for p in block.points], "", "", "", "dim")
        case Scatter():
            yield _table(as_table(block))
        case Table():
            yield _table(block)


def _literal(text: str, style: str = "") -> Literal:
    return Literal(printable(text), style=style)


def _bar(point: Point) -> str:
    filled = round(min(max(point.y, 0), 1) * _BAR)
    return "█" * filled + "·" * (_BAR - filled)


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
