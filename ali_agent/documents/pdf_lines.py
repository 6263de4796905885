"""The lines of text on the pages of a PDF, each with its place and its type."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from ctypes import c_double, create_string_buffer
from math import hypot
from typing import Any, NamedTuple

from ali_agent.documents.blocks import MARKER, PAGE_NUMBER
from ali_agent.documents.cues import is_finished

_EDGE = 0.1  # The share of a page's height, at its top and at its bottom, that holds headers and footers.
# Gaps, in line heights. Justified text stretches its spaces, so a gap between a table's cells must also be
# well wider than the last gap between words, and very wide if a space is written in it.
_CELL_GAP, _CELL_GAP_AT_SPACE, _WIDER = 0.55, 4, 1.6
_WORD_GAP = 0.12
_SMALLEST_TYPE = 7  # Points. The box of a comma or a small letter may be much lower than its line.
# Fonts often name a ligature, a Chinese radical or an Arabic letter's form in place of the plain letters.
_SHAPES = (*range(0x2F00, 0x2FD6), *range(0xFB00, 0xFDF0), *range(0xFE70, 0xFEFD))
_LETTERS = {code: unicodedata.normalize("NFKC", chr(code)) for code in _SHAPES}
_HYPHENS = {0x02: "-", 0xFFFE: "-"}  # PDFium's marks for a hyphen at the end of a line.


class Box(NamedTuple):
    """In points, from the page's lower left corner."""

    left: float
    bottom: float
    right: float
    top: float


class Line(NamedTuple):
    """A line of a paragraph, or of one cell of a table."""

    text: str
    box: Box
    bold: bool
    bullet: bool  # A small shape is drawn before it. Browsers draw their bullets, and do not write them.
    at_edge: bool

    @property
    def size(self) -> float:
        return self.box.top - self.box.bottom


def page_lines(data: bytes) -> Iterator[list[Line]]:
    """The lines of each page, in the file's own order, which is nearly always reading order."""
    import pypdfium2

    with pypdfium2.PdfDocument(data) as document:
        for page in document:
            drawn = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_PATH], max_depth=1)
            dots: dict[int, list[Box]] = {}  # By height on the page.
            for box in (Box(*shape.get_bounds()) for shape in drawn):
                if 1 < box.right - box.left < 12 and 1 < box.top - box.bottom < 12:
                    dots.setdefault(round((box.top + box.bottom) / 2), []).append(box)
            height = page.get_height()
            yield [
                Line(text, box, bold, _has_dot(box, dots), not _EDGE < box.bottom / height < 1 - _EDGE)
                for text, box, bold in _runs(page.get_textpage())
            ]
            page.close()


def without_furniture(pages: list[list[Line]]) -> list[list[Line]]:
    """Leaves out page numbers, and the headers and footers that most pages repeat."""

    def shape(line: Line) -> tuple[str, int]:
        return re.sub(r"\d+", "", line.text), round(line.box.bottom)

    seen = Counter(key for lines in pages for key in {shape(line) for line in lines if line.at_edge})

    def is_furniture(line: Line) -> bool:
        is_content = line.bullet or MARKER.match(line.text) or is_finished(line.text)
        repeated = seen[shape(line)] > max(1, len(pages) / 2) and not is_content
        return line.at_edge and (repeated or bool(PAGE_NUMBER.fullmatch(line.text)))

    return [[line for line in lines if not is_furniture(line)] for lines in pages]


def _runs(page: Any) -> Iterator[tuple[str, Box, bool]]:
    """The runs of characters that stand side by side, and whether each is bold from end to end."""
    from pypdfium2.raw import FPDFText_GetUnicode, FPDFText_IsGenerated

    characters: list[str] = []
    boxes: list[Box] = []
    first = last = 0
    word_gap = 0.0

    def run() -> tuple[str, Box, bool]:
        # PDFium gives a character beyond the first 65,536 as its two halves in UTF-16.
        text = "".join(characters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        bottom, top = max(_extent(page, first), _extent(page, last), key=lambda ends: ends[1] - ends[0])
        box = Box(min(b.left for b in boxes), bottom, max(b.right for b in boxes), top)
        bold = _is_bold(page, first) and _is_bold(page, last)
        return " ".join(text.translate(_LETTERS).translate(_HYPHENS).split()), box, bold

    for index in range(page.count_chars()):
        character = chr(min(FPDFText_GetUnicode(page, index), 0x10FFFF))
        if not character.isspace():
            box = Box(*page.get_charbox(index, loose=True))
            at_space = not all(FPDFText_IsGenerated(page, space) for space in range(last + 1, index))
            size = max(box.top - box.bottom, _SMALLEST_TYPE)
            gap = box.left - boxes[-1].right if boxes else 0
            least = max(_WIDER * word_gap, (_CELL_GAP_AT_SPACE if at_space else _CELL_GAP) * size)
            if boxes and (_is_below_or_above(boxes[-1], box) or gap > least and _ends_cell(characters)):
                yield run()
                characters, boxes, word_gap = [], [], 0.0
            # PDFium also makes up spaces inside words, so only a written space or a real gap counts.
            elif boxes and (at_space or gap > _WORD_GAP * size):
                characters.append(" ")
                word_gap = gap
            first, last = first if boxes else index, index
            boxes.append(box)
            characters.append(character)
    if boxes:
        yield run()


def _is_below_or_above(before: Box, box: Box) -> bool:
    size = max(before.top - before.bottom, box.top - box.bottom)
    beside = before.bottom <= (box.top + box.bottom) / 2 <= before.top
    return not beside and abs(box.bottom - before.bottom) > size / 2


def _ends_cell(characters: list[str]) -> bool:
    """A list's marker may stand well before its text."""
    return not (len(characters) < 12 and MARKER.fullmatch("".join(characters)))


def _extent(page: Any, index: int) -> tuple[float, float]:
    """The bottom and top of a line in this character's type. Its own box would depend on its shape."""
    from pypdfium2.raw import FS_MATRIX, FPDFText_GetCharOrigin, FPDFText_GetFontSize, FPDFText_GetMatrix

    matrix, x, baseline = FS_MATRIX(), c_double(), c_double()
    FPDFText_GetMatrix(page, index, matrix)
    FPDFText_GetCharOrigin(page, index, x, baseline)
    size = abs(FPDFText_GetFontSize(page, index)) * hypot(matrix.c, matrix.d)
    return baseline.value - size / 4, baseline.value + 3 * size / 4


def _is_bold(page: Any, index: int) -> bool:
    from pypdfium2.raw import FPDFText_GetFontInfo

    name = create_string_buffer(128)
    FPDFText_GetFontInfo(page, index, name, len(name), None)
    return b"bold" in name.value.lower()


def _has_dot(box: Box, dots: dict[int, list[Box]]) -> bool:
    size = min(box.top - box.bottom, 100)
    near = (dot for y in range(round(box.bottom), round(box.bottom + size)) for dot in dots.get(y, ()))
    return any(0 < box.left - dot.right < 2 * size for dot in near)
