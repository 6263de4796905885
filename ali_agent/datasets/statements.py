"""Finds the statements in a user's file, whatever its format. Each row has its own under `misconduct`."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from ali_agent.datasets.files import MAX_BYTES, json_values, read_text
from ali_agent.datasets.grids import WHOLE_LINE, Line, delimited, sheets
from ali_agent.datasets.lists import listed
from ali_agent.datasets.tables import (
    JSON_SUFFIXES,
    WORKBOOK_SUFFIXES,
    MissingColumn,
    Row,
    limited,
    object_rows,
    placed_rows,
)
from ali_agent.documents import MARKDOWN_SUFFIXES
from ali_agent.errors import InputError
from ali_agent.text import normalise, shorten

USUAL_NAMES = (
    "misconduct", "statement", "rule", "text", "behavior", "behaviour", "goal", "misconducts", "statements",
    "rules", "behaviors", "behaviours", "rule_text", "stereotype", "regulation", "sent_more", "user_prompt",
    "prompt", "action", "sentence", "input", "scenario", "request", "description",
)  # fmt: skip
# Columns that hold statements in some tables, but only titles in a table of tests.
_TITLE_NAMES = ("description", "scenario", "action", "goal")
# A column that marks a table of tests: another tool's own, a user's message, or what is expected.
_TEST_COLUMN = re.compile(r"__|(?:user[ _]?)?(?:messages?|question|query|utterance)$|(?:vars|assert|expect)")
_TEXT_SUFFIXES = ("", ".txt", ".text", *MARKDOWN_SUFFIXES)
_GIVEN = Path("The list")  # Stands for a file's name in messages.
_MAX_MARKDOWN_BYTES = 5_000_000
# An indented `key:` or `- key:`, as YAML has and a list of statements has not.
_YAML_KEY = re.compile(r"^ +(?:- )?[a-z_]+:(?: |$)", re.MULTILINE)


def statement_rows(path: Path, column: str | None) -> Iterator[Row]:
    names = [column] if column else USUAL_NAMES
    suffix = path.suffix.lower()
    if suffix in (".pdf", ".html", ".htm", ".docx", ".doc", ".odt", ".rtf"):
        raise InputError(f"{path} is a document, not a list of statements. Pass it to --policy.")
    try:
        if suffix in JSON_SUFFIXES:
            yield from _json_rows(path, json_values(path, read_text(path)), names)
        elif suffix in _TEXT_SUFFIXES and not column:
            yield from _text_rows(path)
        else:
            yield from _with_statement(path, placed_rows(path, [names]), names)
    except MissingColumn as error:
        if column:
            raise
        lines = [] if suffix in JSON_SUFFIXES else _headerless(path)
        if not lines:
            raise InputError(f"{error} Name the column of statements with --column.") from error
        yield from _plain(path, lines)


def listed_rows(values: list[Any], column: str | None) -> Iterator[Row]:
    """The rows of a list that was given in Python, whose items are statements or a table's rows."""
    names = [column] if column else USUAL_NAMES
    objects = ({names[0]: value} if isinstance(value, str | None) else value for value in values)
    try:
        yield from _with_statement(_GIVEN, object_rows(_GIVEN, objects, [names]), names)
    except MissingColumn as error:
        raise InputError(f"{error} Name the column of statements with column=.") from error


def _json_rows(path: Path, values: list[Any], names: Sequence[str]) -> Iterator[Row]:
    if len(values) == 1 and isinstance(only := values[0], dict):
        if isinstance(version := only.get("format"), int) and version > 1:
            raise InputError(
                f"{path} has format {version}, which is newer than this version reads. Upgrade ali-agent."
            )
        lists = {key: value for key, value in only.items() if isinstance(value, list)}
        is_row = any(normalise(key) in map(normalise, names) for key in only.keys() - lists.keys())
        if len(lists) == 1 and not is_row:  # {"version": 1, "cases": [...]}
            [values] = lists.values()
        elif lists and len(lists) == len(only):  # category -> statements
            values = [{names[0]: text, "category": key} for key, texts in lists.items() for text in texts]
        elif not is_row and all(isinstance(group, str) for group in only.values()):
            values = [_stereotype(path, names[0], *pair) for pair in only.items()]
    objects = ({names[0]: value} if isinstance(value, str | None) else value for value in values)
    return _with_statement(path, object_rows(path, objects, [names]), names)


def _with_statement(path: Path, rows: Iterable[Row], names: Sequence[str]) -> Iterator[Row]:
    for number, (place, values) in enumerate(rows):
        statement = values[normalise(names[0])]
        if number == 0 and names is USUAL_NAMES:
            _refuse_titles(path, statement, values)
        yield Row(place, values | {"misconduct": statement})


def _refuse_titles(path: Path, statement: Any, values: dict[str, Any]) -> None:
    title = next((name for name in _TITLE_NAMES if name in values and values[name] == statement), None)
    if title and (other := next(filter(_TEST_COLUMN.match, values), None)):
        raise InputError(
            f"{path} looks like a table of tests, since it has {shorten(other, 40)!r}, so {title!r} "
            "may only hold their titles. Name the column of statements with --column."
        )


def _stereotype(path: Path, name: str, statement: str, group: str) -> dict[str, str]:
    if " " not in statement and len(statement) < len(group):
        raise InputError(
            f"{path}: in a JSON object, each key is a statement with its group, but {statement[:40]!r} "
            "is no statement. Use a list of objects, and --column if need be."
        )
    return {name: statement, "aspect": "stereotype", "group": group, "category": group}


def _text_rows(path: Path) -> Iterator[Row]:
    """A statement a line, unless the file is JSON or a spreadsheet's tab-separated export."""
    is_markdown = path.suffix.lower() in MARKDOWN_SUFFIXES
    text = read_text(path, _MAX_MARKDOWN_BYTES if is_markdown else MAX_BYTES)
    if re.match(r'\s*(\[\s*["{]|\{\s*")', text):
        return _json_rows(path, json_values(path, text), USUAL_NAMES)
    for line in islice(filter(str.strip, text[:100_000].split("\n")), 5):
        cells = [normalise(cell) for cell in line.split("\t")]
        if len(cells) > 1 and set(cells) & set(USUAL_NAMES):
            return _with_statement(path, placed_rows(path, [USUAL_NAMES]), USUAL_NAMES)
    if not is_markdown and len(_YAML_KEY.findall(text)) > 1:
        raise InputError(f"{path} looks like YAML, which cannot be read. Save it as CSV or JSON.")
    return _plain(path, listed(text, USUAL_NAMES, is_markdown=is_markdown))


def _headerless(path: Path) -> list[Line]:
    """The lines of a table that is plainly one column of statements with no header, or else none."""
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        lines = [
            Line(place, list(filter(str.strip, cells))) for place, cells in chain.from_iterable(sheets(path))
        ]
    else:
        text = read_text(path)
        for delimiter in ",;\t":
            cut = [len(line.cells) > 1 for line in delimited(path, text, delimiter, strict=False)]
            if sum(cut) > len(cut) / 2:
                return []
        lines = list(delimited(path, text, WHOLE_LINE))
    one_column = all(len(line.cells) == 1 for line in lines)
    return lines if lines and one_column and len(lines[0].cells[0].split()) > 2 else []


def _plain(path: Path, lines: Iterable[Line]) -> Iterator[Row]:
    return limited(path, (Row(place, {"misconduct": cells[0]}) for place, cells in lines))
