"""Outlines of a PDF's pages. A PDF has no markup, so type, indents and gaps show its structure."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain, groupby, pairwise

from ali_agent.documents import cues
from ali_agent.documents.blocks import LOWEST_HEADING, MARKER
from ali_agent.documents.pdf_lines import Line, page_lines, without_furniture
from ali_agent.documents.tables import table_blocks

Paragraph = list[Line]
Row = list[list[Paragraph]]  # Its cells. Outside tables, a row is one paragraph in one cell.

_HEADING_SIZE = 1.12  # Times the size of the body's type.
_PARAGRAPH_GAP = 1.25  # Times the distance between the lines of a paragraph.
_COLUMN_LINES = 15  # Text that goes back up by more lines than this starts a column, and not a table's cell.
_NARROWEST_EDGE = 270.0  # Points. Where all lines end before this, even the longest did not wrap.
_WIDEST_INDENT = 100  # Points. A line further to the right is centred, or in another column.


def pdf_outlines(data: bytes, check_length: Callable[[int], None]) -> list[str]:
    """An outline for each page. `check_length` gets the number of characters so far, and may refuse it."""
    pages, sizes = [], Counter[int]()
    for lines in page_lines(data):
        pages.append(lines)
        for line in lines:
            sizes[round(line.size)] += len(line.text)
        check_length(sizes.total())
    body = max(sizes, key=sizes.__getitem__, default=0)
    writer = _Writer(sorted((size for size in sizes if size > _HEADING_SIZE * body), reverse=True))
    return ["\n\n".join(writer.write(_rows(page))) for page in _paragraphs(without_furniture(pages))]


def _paragraphs(pages: list[list[Line]]) -> list[list[Paragraph]]:
    """The paragraphs of each page. One that runs over the end of a page counts as on the first."""
    found: list[list[Paragraph]] = []
    paragraph: Paragraph = []
    edges: dict[int, float] = {}  # The right edge of the text that starts in each band of the pages.
    for line in chain.from_iterable(pages):
        edges[_band(line)] = max(edges.get(_band(line), _NARROWEST_EDGE), line.box.right)
    before = _Layout([], edges)  # Of the page that has the previous line.
    for lines in pages:
        found.append([])
        layout = _Layout(lines, edges)
        for line in lines:
            if paragraph and before.goes_on(paragraph, line, new_page=line is lines[0]):
                paragraph.append(line)
            else:
                paragraph = [line]
                found[-1].append(paragraph)
            before = layout
    return found


class _Layout:
    """What the lines of one page show about where its text wraps."""

    def __init__(self, lines: list[Line], edges: dict[int, float]) -> None:
        steps = (_step(above, below) for above, below in pairwise(lines))
        self._spacing = min((step for step in steps if step > 0.9), default=1)
        self._edges = edges
        by_height = sorted(lines, key=lambda line: line.box.bottom)
        pairs = (pair for pair in pairwise(by_height) if _step(pair[1], pair[0]) < 0.8)
        self._in_columns = {line for pair in pairs for line in pair}

    def goes_on(self, paragraph: Paragraph, line: Line, *, new_page: bool) -> bool:
        opening, previous = paragraph[0], paragraph[-1]
        step, shift = _step(previous, line), line.box.left - previous.box.left
        same_type = abs(previous.size - line.size) < 0.1 * line.size and (line.bold or not previous.bold)
        if _is_marked(line) or not (same_type or line.text[0].islower()):
            return False
        if step < -_COLUMN_LINES and not new_page:
            return not cues.is_finished(previous.text) and self._wraps(paragraph, line)
        if abs(shift) > _WIDEST_INDENT or not (new_page or 0.5 < step < _PARAGRAPH_GAP * self._spacing):
            return False
        if opening.bullet:  # A browser aligns all the lines of an item.
            return abs(shift) < line.size / 2
        if shift > line.size / 2:  # A hanging line, or else the first of a list.
            return len(paragraph) == 1 and _is_marked(opening) and not cues.leads_in(previous.text)
        if shift < -line.size / 2 and len(paragraph) > 1:  # Only a first line is indented.
            return False
        return self._wraps(paragraph, line)

    def _wraps(self, paragraph: Paragraph, line: Line) -> bool:
        previous = paragraph[-1]
        edge = max(self._edges[_band(previous)], self._edges.get(_band(previous) - 1, 0))
        letter = (line.box.right - line.box.left) / len(line.text)
        full = previous.box.right + letter * (len(line.text.partition(" ")[0]) + 8) > edge
        # A narrow column wraps far from the page's edge, so there a small letter is the better sign.
        narrow = previous in self._in_columns or line in self._in_columns or _is_marked(paragraph[0])
        if not (full or narrow):
            ends_sentence = paragraph[0].text[0].isupper() and "." in line.text
            return cues.continues(previous.text, line.text, full=False, lowercase_list=not ends_sentence)
        return cues.continues(previous.text, line.text, full=full, prose=True)


def _band(line: Line) -> int:
    return int(line.box.left // _WIDEST_INDENT)


def _step(above: Line, below: Line) -> float:
    """How far down the next line is, in line heights."""
    return (above.box.bottom - below.box.bottom) / max(below.size, 1)


def _is_marked(line: Line) -> bool:
    return line.bullet or bool(MARKER.match(line.text))


def _rows(paragraphs: list[Paragraph]) -> list[Row]:
    """Paragraphs that stand side by side are the cells of a table's row."""
    rows: list[Row] = []
    for paragraph in paragraphs:
        box, row = paragraph[0].box, rows[-1] if rows else []
        cell = [line.box for earlier in row[-1] for line in earlier] if row else []
        overlaps = cell and paragraph[-1].box.bottom < cell[0].top and box.top > cell[-1].bottom
        if overlaps and box.left > max(other.right for other in cell):
            row.append([paragraph])
        elif (
            len(row) > 1
            and box.left > cell[0].left - 2
            and 0 < cell[-1].bottom - box.bottom < 2 * paragraph[0].size
        ):
            row[-1].append(paragraph)
        else:
            rows.append([[paragraph]])
    return rows


def _text(paragraph: Paragraph) -> str:
    return "".join(line.text if line.text.endswith("-") else f"{line.text} " for line in paragraph).strip()


@dataclass
class _Writer:
    heading_sizes: list[int]  # Largest first.
    indents: list[float] = field(default_factory=list)  # The left edges of the open lists, across pages.

    def write(self, rows: list[Row]) -> Iterator[str]:
        for is_table, group in groupby(rows, key=lambda row: len(row) > 1):
            same_kind = list(group)
            if is_table:
                cells = [[[" ".join(map(_text, cell))] for cell in row] for row in same_kind]
                yield from table_blocks(cells, marked_header=all(cell[0][0].bold for cell in same_kind[0]))
            else:
                yield from (self._block(row[0][0]) for row in same_kind)

    def _block(self, paragraph: Paragraph) -> str:
        opening, text = paragraph[0], _text(paragraph)
        if level := self._level(paragraph, text):
            self.indents = [opening.box.left]
            return f"{'#' * level} {text}"
        left = min(line.box.left for line in paragraph)
        slack = 0.8 * opening.size  # Numbers are aligned on their right, so "10." starts before "9.".
        while self.indents and self.indents[-1] > left + slack:
            self.indents.pop()
        if self.indents and self.indents[-1] > left - slack:
            left = self.indents.pop()
        elif self.indents and left > self.indents[-1] + _WIDEST_INDENT:
            self.indents = []
        depth = len(self.indents)
        self.indents.append(left)
        return f"{'  ' * depth}{'- ' if opening.bullet else ''}{text}"

    def _level(self, paragraph: Paragraph, text: str) -> int:
        size = round(paragraph[0].size)
        if paragraph[0].bullet or len(paragraph) > 2 or cues.is_finished(text):
            return 0
        if size in self.heading_sizes:
            return min(self.heading_sizes.index(size) + 1, LOWEST_HEADING)
        return LOWEST_HEADING if all(line.bold for line in paragraph) and cues.is_label(text, 8) else 0
