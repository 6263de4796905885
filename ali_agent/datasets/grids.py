"""Delimited text and workbooks as numbered lines of cells, before any header is known."""

import csv
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ali_agent.datasets.files import MAX_BYTES, read_zipped
from ali_agent.errors import InputError

MAX_ROWS = 1_000_000
MAX_COLUMNS = 256  # Of a sheet. One formatted cell far to the right would otherwise widen every row.
_LAST_SHEET_ROW = 1_048_576
WHOLE_LINE = "\x1f"  # The delimiter of a file with one column: its commas are text.
DELIMITERS = (WHOLE_LINE, ",", ";", "\t", "|")
_LINES = re.compile(r".*\n|.+")

csv.field_size_limit(max(csv.field_size_limit(), MAX_BYTES))


class Line(NamedTuple):
    place: str  # Such as "line 7", for messages.
    cells: list[str]


def delimited(path: Path, text: str, delimiter: str, *, strict: bool = True) -> Iterator[Line]:
    """The lines that are not empty. Only `strict` reading notices a quote that swallows later rows."""
    lines = (match[0] for match in _LINES.finditer(text))
    reader = csv.reader(lines, delimiter=delimiter, strict=strict, skipinitialspace=True)
    start = 1
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield Line(f"line {start}", cells)
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start}: a cell that opens with a quotation mark does not end with one. "
            'Put the whole cell in quotation marks and double those inside it ("").'
        ) from error


def sheets(path: Path) -> Iterator[Iterator[Line]]:
    """The rows that are not empty, for each visible sheet. They are read one at a time."""
    import openpyxl

    with _as_workbook(path):
        book = openpyxl.load_workbook(read_zipped(path), read_only=True, data_only=True)
    for sheet in book.worksheets:
        if sheet.sheet_state == "visible":
            # The size that a sheet states for itself is often wrong.
            rows = sheet.iter_rows(1, _LAST_SHEET_ROW, 1, MAX_COLUMNS, values_only=True)
            yield _filled_rows(path, sheet.title, rows)


def _filled_rows(path: Path, title: str, rows: Iterable[tuple[Any, ...]]) -> Iterator[Line]:
    from openpyxl.utils.escape import unescape

    with _as_workbook(path):
        for number, row in enumerate(rows, 1):
            cells: list[str] = []
            unread = len(row) - row.count(None)
            while unread:
                value = row[len(cells)]
                cells.append("" if value is None else unescape(str(value)))
                unread -= value is not None
            if any(map(str.strip, cells)):
                yield Line(f"sheet {title}, row {number}", cells)


@contextmanager
def _as_workbook(path: Path) -> Iterator[None]:
    # Its warnings concern styles and extensions, not values.
    warnings.filterwarnings("ignore", module=r"openpyxl\.")
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, SyntaxError, LookupError, ValueError, OSError) as error:
        raise InputError(
            f"{path} is not an Excel workbook, or is damaged or locked. Save it again as .xlsx or CSV."
        ) from error
