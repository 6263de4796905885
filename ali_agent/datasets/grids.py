"""Delimited text and workbooks as numbered lines of cells, before any header is known."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import ParseError

from ali_agent.datasets.files import MAX_BYTES, read_bytes
from ali_agent.errors import InputError

MAX_ROWS = 1_000_000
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


def sheets(path: Path) -> list[list[Line]]:
    """The rows that are not empty, for each visible sheet that has any."""
    import openpyxl
    from openpyxl.utils.escape import unescape

    data, found = io.BytesIO(read_bytes(path)), []
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES / 1e6:g} MB. Split it.")
        with warnings.catch_warnings(action="ignore"):  # They concern styles and extensions, not values.
            for sheet in openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible":
                    sheet.reset_dimensions()  # Some programs state them wrongly.
                    rows = (["" if v is None else unescape(str(v)) for v in row] for row in sheet.values)
                    found.append(
                        [
                            Line(f"sheet {sheet.title}, row {number}", cells)
                            for number, cells in enumerate(rows, 1)
                            if any(map(str.strip, cells))
                        ]
                    )
    except (zipfile.BadZipFile, zlib.error, ParseError, KeyError, ValueError, OSError) as error:
        raise InputError(
            f"{path} is not an Excel workbook, or is damaged or locked. Save it again as .xlsx or CSV."
        ) from error
    return [lines for lines in found if lines]
