"""Rows with named columns, from CSV, TSV, JSON, JSON Lines and xlsx files."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

from ali_agent.datasets.files import json_values, read_text
from ali_agent.datasets.grids import DELIMITERS, MAX_ROWS, Line, delimited, sheets
from ali_agent.errors import InputError
from ali_agent.text import normalise, shorten

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# Formats that we have no parser for. Some are text, but their lines are not rows.
_UNREAD_SUFFIXES = (
    ".xls", ".xlsb", ".ods", ".numbers", ".parquet", ".zip", ".gz",
    ".yaml", ".yml", ".toml", ".xml", ".ini", ".feature", ".py", ".js", ".ts",
)  # fmt: skip
_HEADER_WITHIN = 30  # Lines of titles and notes that may stand above a header.

# A column that must be there: its name, or the names that it may have, best first.
Column = str | Sequence[str]


class Row(NamedTuple):
    place: str  # Such as "line 7", for messages.
    values: dict[str, Any]


class MissingColumn(InputError):
    """No header has the columns that were asked for."""


def read_rows(path: str | Path, columns: Sequence[Column] = ()) -> list[dict[str, Any]]:
    """The file's rows, with keys in lower case. Cells are strings; JSON values keep their types.

    Every row has each of `columns`, under its first name. They also tell the header from a title above it.
    """
    rows = [row.values for row in placed_rows(Path(path), columns)]
    if not rows:
        raise InputError(f"{path} holds no rows.")
    return rows


def placed_rows(path: Path, columns: Sequence[Column]) -> Iterator[Row]:
    """As `read_rows`, one at a time and each with its place in the file."""
    suffix = path.suffix.lower()
    if suffix in _UNREAD_SUFFIXES:
        raise InputError(f"{path}: {suffix} files cannot be read. Save it as .xlsx, CSV or JSON.")
    if suffix in JSON_SUFFIXES:
        return object_rows(path, json_values(path, read_text(path)), columns)
    return limited(path, (_sheet_rows if suffix in WORKBOOK_SUFFIXES else _text_rows)(path, columns))


def object_rows(path: Path, objects: Iterable[Any], columns: Sequence[Column]) -> Iterator[Row]:
    def row(place: str, value: Any) -> Row:
        if not isinstance(value, dict):
            raise InputError(f"{path}, {place}: expected a JSON object, found {shorten(repr(value), 60)}.")
        values = {_name(key): cell for key, cell in value.items()}
        if (found := _locate(list(values), columns)) is None:
            raise _missing(f"{path}, {place},", list(values), columns)
        return Row(place, values | {name: values[key] for name, key in found.items()})

    return limited(path, (row(f"item {number}", value) for number, value in enumerate(objects, 1)))


def limited(path: Path, rows: Iterator[Row]) -> Iterator[Row]:
    yield from islice(rows, MAX_ROWS)
    if next(rows, None):
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows. Split it.")


def _text_rows(path: Path, columns: Sequence[Column]) -> Iterator[Row]:
    text = read_text(path)
    tops = {d: list(islice(delimited(path, text, d, strict=False), _HEADER_WITHIN)) for d in DELIMITERS}
    headers = {d: header for d, top in tops.items() if (header := _header(top, columns))}
    if headers:
        delimiter = max(headers, key=lambda d: _fit(headers[d], tops[d]))
        yield from _below(path, headers[delimiter], delimited(path, text, delimiter), columns)
    elif text.strip():
        raise _missing(str(path), _widest([line for top in tops.values() for line in top[:5]]), columns)


def _sheet_rows(path: Path, columns: Sequence[Column]) -> Iterator[Row]:
    """The rows of every sheet that has the columns."""
    tops, found = [], False
    for lines in sheets(path):
        top = list(islice(lines, _HEADER_WITHIN))
        tops += [top] if top else []
        if header := _header(top, columns):
            # A note beside the table is not a cut cell, as it would be in delimited text.
            found, width = True, len(header.cells)
            within = (Line(place, cells[:width]) for place, cells in chain(top, lines))
            yield from _below(path, header, within, columns)
    if tops and not found:
        raise _missing(str(path), _widest(tops[0][:5]), columns)


def _header(top: list[Line], columns: Sequence[Column]) -> Line | None:
    """The fullest line that has the columns. A title may be one of their names too, but stands alone."""
    fitting = [line for line in top if _locate([_name(cell) for cell in line.cells], columns) is not None]
    return next((line for line in fitting if len(_filled(line)) > 1), fitting[0] if fitting else None)


def _fit(header: Line, top: list[Line]) -> int:
    """How well a delimiter explains a file's top: the cuts that it makes in lines as wide as the header."""
    return sum(len(line.cells) - 1 for line in top if len(line.cells) == len(header.cells))


def _below(path: Path, header: Line, lines: Iterator[Line], columns: Sequence[Column]) -> Iterator[Row]:
    names = [_name(cell) for cell in header.cells]
    found = _locate(names, columns) or {}
    if twice := [key for key in found.values() if names.count(key) > 1]:
        raise InputError(f"{path} has two columns called {twice[0]!r}. Rename one.")
    next((line for line in lines if line.place == header.place), None)
    for place, cells in lines:
        if any(map(str.strip, cells[len(names) :])):
            raise InputError(
                f"{path}, {place}: {len(cells)} cells under a header of {len(names)}. "
                "Put quotation marks around a cell that holds the separator."
            )
        if cells != header.cells and any(cells):  # Joined and printed files repeat their header.
            values = dict(zip(names, cells + [""] * len(names), strict=False))
            yield Row(place, values | {name: values[key] for name, key in found.items()})


def _locate(names: list[str], columns: Sequence[Column]) -> dict[str, str] | None:
    """Which of `names` stands for each column, or None if one is missing."""
    present = {_loose(name): name for name in reversed(names)}
    found = {}
    for options in map(_options, columns):
        key = next((present[loose] for loose in map(_loose, options) if loose in present), None)
        if key is None:
            return None
        found[_name(options[0])] = key
    return found


def _missing(where: str, names: list[str], columns: Sequence[Column]) -> MissingColumn:
    absent = next(_options(column) for column in columns if _locate(names, [column]) is None)
    wanted = " or ".join(repr(name) for name in absent[:4])
    return MissingColumn(f"{where} has no column {wanted}. It has: {shorten(', '.join(names), 200)}.")


def _widest(lines: list[Line]) -> list[str]:
    return max(map(_filled, lines), key=len, default=[])


def _filled(line: Line) -> list[str]:
    return [_name(cell) for cell in line.cells if cell.strip()]


def _options(column: Column) -> Sequence[str]:
    return [column] if isinstance(column, str) else column


def _name(cell: str) -> str:
    return normalise(cell.replace("\ufeff", ""))


@lru_cache(maxsize=1024)
def _loose(name: str) -> str:
    """`Final label`, `final-label` and `final_label:` are one name.

    Other tools mark their own columns with two underscores, so `__description` is not `description`.
    """
    return name if name.startswith("__") else re.sub(r"[\W_]+", "", name.casefold()) or name
