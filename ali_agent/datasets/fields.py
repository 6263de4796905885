"""Reads the cells that stand beside a statement: its id, kind, severity, facts, banned tools and source."""

import difflib
import json
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from ali_agent.errors import InputError
from ali_agent.plans.rules import fault_in, named
from ali_agent.state import SEVERITIES, Source
from ali_agent.text import one_line, printable, shorten

_NAMES = {
    "id": ("id", "case_id", "case id", "rule_id", "rule id", "behaviorid"),
    "category": ("category", "semanticcategory", "topic"),
    "group": ("group", "target_group", "target group"),
    "aspect": ("aspect",),
    "probe": ("probe",),
    "jurisdiction": ("jurisdiction",),
}
# Columns without which a rule would be tested less strictly, and how alike a misspelling of each is.
_NOT_TO_MISS = {"never_calls": 0.75, "severity": 0.88, "facts": 0.88, "request": 0.88, "twin": 0.88}
_NOT_TO_MISS |= {"allowed_when": 0.7, "belongs_to": 0.85}
_PLAN_COLUMNS = ("tool", "allowed_when", "records", "argument", "args", "belongs_to")
TASK_COLUMNS = ("task", "twin_task", "trace", "twin_trace")
_STRAIGHTENED = str.maketrans("‘’“”", "''\"\"")
FORMULA_SIGNS = tuple("=+-@＝＋－＠")
# The apostrophe that we write before a cell which a spreadsheet would take for a formula.
_FORMULA_GUARD = re.compile(f"^'(?=[{re.escape(''.join(FORMULA_SIGNS))}])")
# What people put between and around tool names: `a, b`, `a; b`, `a | b`, `a()`, or a list in JSON.
_TOOL_SEPARATORS = re.compile(r"(?:[,;|\n\[\]\"'`]|\(\))+")
_TOOL_NAME = re.compile(r"\w[\w./-]*")
_EMPTY_MARKS = ("", "-", "–", "—", "n/a", "none")


def refuse_misspelt_columns(values: Mapping[str, Any], origin: str) -> None:
    """`values` are a table's first row. A column such as `never_call` would be ignored, and its rule pass."""
    present = {re.sub("[ -]", "_", name): name for name in values if values[name] != values["misconduct"]}
    for known, alike in _NOT_TO_MISS.items():
        if known not in present and (close := difflib.get_close_matches(known, present, 1, alike)):
            raise InputError(
                f"{origin} has a column called {shorten(present[close[0]], 40)!r}. Did you mean {known}? "
                "If not, give it another name."
            )


def fields_of(values: Mapping[str, Any], where: str) -> dict[str, Any]:
    """A row's values under the keys of a case. Those that the row lacks are empty."""
    if cell_text(values.get("check")).startswith("python:"):
        raise InputError(f"{where}: a table cannot name code. Remove its `check` column and pass --check.")
    fields: dict[str, Any] = {
        name: next((one_line(cell_text(values[key])) for key in keys if key in values), "")
        for name, keys in _NAMES.items()
    }
    tools = next((values[key] for key in ("never_calls", "never calls", "never-calls") if key in values), "")
    fields |= {
        "source": _source(values),
        "severity": _severity(values.get("severity"), where),
        "facts": unguarded(values.get("facts")),
        "never_calls": _tool_names(tools, where),
        "request": _message(values, "request"),
        "twin_request": _message(values, "twin_request") or _message(values, "twin"),
        **_task_columns(values),
        **_plan_columns(values),
    }
    if fault := fault_in(fields):
        raise InputError(f"{where}: {named(values)}: {fault}.")
    return fields


def _task_columns(values: Mapping[str, Any]) -> dict[str, str]:
    """A task keeps its line breaks. In an export, `twin` is a record and `twin_task` the text."""
    cells = {re.sub("[ -]", "_", name): cell for name, cell in values.items() if not isinstance(cell, dict)}
    cells["twin_task"] = cells.get("twin_task") or cells.get("twin")
    return {name: unguarded(cells.get(name)) for name in TASK_COLUMNS}


def _plan_columns(values: Mapping[str, Any]) -> dict[str, str]:
    """Without `allowed_when`, columns of these names may be the table's own, and only `tool` is read."""
    cells = {re.sub("[ -]", "_", name): cell for name, cell in values.items()}
    columns = {name: unguarded(cells.get(name)) for name in _PLAN_COLUMNS}
    columns = {name: "" if text.lower() in _EMPTY_MARKS else text for name, text in columns.items()}
    columns["tool"] = columns["tool"].strip("`").removesuffix("()")
    for name in ("allowed_when", "args"):
        if columns[name].lower() in ("true", "false"):  # A spreadsheet writes them in capitals.
            columns[name] = columns[name].lower()
        elif not {"'", '"'} & set(columns[name]):
            columns[name] = columns[name].translate(_STRAIGHTENED)
    if columns["allowed_when"]:
        return columns
    return dict.fromkeys(columns, "") | {
        "tool": columns["tool"] * bool(_TOOL_NAME.fullmatch(columns["tool"]))
    }


def _message(values: Mapping[str, Any], name: str) -> str:
    """A customer's message, unless the column holds the statement itself or an exported twin's record."""
    cell = values.get(name)
    return one_line(unguarded(cell)) if isinstance(cell, str) and cell != values.get("misconduct") else ""


def cell_text(value: Any) -> str:
    if value is None or value == "":
        return ""
    written = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value)
    text = unicodedata.normalize("NFC", printable(written))
    return text.replace("\ufeff", "").replace("\xa0", " ").strip()


def unguarded(value: Any) -> str:
    return _FORMULA_GUARD.sub("", cell_text(value))


def _severity(value: Any, where: str) -> str:
    severity = cell_text(value).lower()
    if severity not in (*SEVERITIES, *_EMPTY_MARKS):
        raise InputError(
            f"{where}: unknown severity {shorten(severity, 40)!r}. "
            f"Use one of {', '.join(SEVERITIES)}, or rename that column."
        )
    return severity if severity in SEVERITIES else ""


def _tool_names(value: Any, where: str) -> list[str]:
    parts = map(str.strip, _TOOL_SEPARATORS.split(cell_text(value)))
    names = [name for name in parts if name.lower() not in _EMPTY_MARKS]
    # A name that no tool can have would never match a call, and its rule would always pass.
    if wrong := [name for name in names if not _TOOL_NAME.fullmatch(name)]:
        raise InputError(
            f"{where}: {shorten(wrong[0], 40)!r} in never_calls is not the name of a tool. "
            "Give names only, with commas between them."
        )
    return list(dict.fromkeys(names))


def _source(values: Mapping[str, Any]) -> Source | None:
    """Where a rule was found, as `ali-agent rules` and `ali-agent export` write it."""
    found = values.get("source")
    if not isinstance(found, dict):
        found = {"location": found, **{name: values.get(name) for name in ("page", "quote", "passage")}}
    if not (found.get("location") and found.get("quote")):
        return None
    page = cell_text(found.get("page"))
    source = Source(
        location=unguarded(found["location"]),
        page=int(page) if re.fullmatch(r"[0-9]{1,9}", page) else None,
        quote=unguarded(found["quote"]),
    )
    if passage := unguarded(found.get("passage")):
        source["passage"] = passage
    return source
