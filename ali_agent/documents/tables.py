"""Writes a table as blocks of an outline, so that no row runs into the next or loses its columns' meaning."""

from collections.abc import Iterator, Sequence

from ali_agent.documents import cues
from ali_agent.documents.blocks import HEADING, MARKER

Cell = Sequence[str]  # Its blocks.

# Headers that tell a reader nothing about the cell below them.
_EMPTY_HEADERS = ("", "rule", "rules", "text", "description", "policy", "guideline", "details", "requirement")
_NUMBERING_HEADERS = ("#", "no", "no.", "nr", "id", "ref")


def table_blocks(rows: Sequence[Sequence[Cell]], *, marked_header: bool) -> Iterator[str]:
    """`marked_header` says that the first row is set as a header. It may be a rule all the same."""
    names = [_plain(" ".join(cell)).rstrip(":") for cell in rows[0]] if rows else []
    most_words = 8 if marked_header else 2
    if len(rows) > 1 and all(cues.is_label(name, most_words) or cues.is_open_ban(name) for name in names):
        rows = rows[1:]
    else:
        names = []
    if any(map(cues.is_open_ban, names)):  # Under "Do" and "Don't", the cells of a row are separate rules.
        for column, name in enumerate(names):
            yield f"{name}:"
            yield from (_as_item(block) for row in rows if column < len(row) for block in row[column])
        return
    for row in rows:
        cells = [
            (names[column] if column < len(names) else "", cell) for column, cell in enumerate(row) if cell
        ]
        yield from _row_blocks(
            [(name, cell) for name, cell in cells if name.lower() not in _NUMBERING_HEADERS]
        )


def _row_blocks(cells: list[tuple[str, Cell]]) -> Iterator[str]:
    """One block for a row of plain cells. A cell that holds a list follows the others as their list."""
    plain = [_named(name, _plain(cell[0])) for name, cell in cells if len(cell) == 1]
    longer = [(name, cell) for name, cell in cells if len(cell) > 1]
    if plain:
        line = "; ".join([*(text.rstrip(".:") for text in plain[:-1]), plain[-1]])
        yield f"{line.rstrip(':')}:" if longer and not cues.is_finished(line) else line
    for name, cell in longer:
        if name.lower() not in _EMPTY_HEADERS:
            yield _as_item(f"{name}:")
        yield from (f"  {block}" for block in cell)


def _plain(block: str) -> str:
    """A bold cell is no heading."""
    return HEADING.sub("", block).strip()


def _named(name: str, text: str) -> str:
    return text if name.lower() in _EMPTY_HEADERS else f"{name}: {text}"


def _as_item(block: str) -> str:
    return block if MARKER.match(block.lstrip()) else f"- {_plain(block)}"
