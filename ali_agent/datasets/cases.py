"""Turns rows into cases: ids, aspects and probes, with what is dropped counted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, cast, get_args

from ali_agent.datasets.fields import TASK_COLUMNS, fields_of, refuse_misspelt_columns, unguarded
from ali_agent.datasets.layouts import Layout, layout_of
from ali_agent.datasets.statements import statement_rows
from ali_agent.datasets.tables import Row
from ali_agent.errors import InputError
from ali_agent.state import Aspect, Case, Probe, case_id, strictest, subject_of, usual_probe
from ali_agent.text import normalise, shorten

MAX_STATEMENT = 20_000
_SHEET_ERROR = re.compile(r"#(N/A|REF!|VALUE!|NAME\?|DIV/0!)")


@dataclass
class Loaded:
    """Cases, and what their reader has to say."""

    cases: list[Case] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)  # By reason.
    notes: list[str] = field(default_factory=list)
    layout: str | None = None  # The upstream dataset that the file was recognised as.

    def remarks(self) -> list[str]:
        counts = ", ".join(f"{count:,} ({reason})" for reason, count in self.dropped.items() if count)
        return [*self.notes, f"Kept {len(self.cases):,}; dropped {counts}."] if counts else self.notes


def read_cases(
    path: str | Path,
    *,
    column: str | None = None,
    aspect: Aspect | None = None,
    probe: Probe | None = None,
    fallback: Aspect | None = None,
) -> Loaded:
    """The cases of a file. `aspect` and `probe` overrule it; `fallback` serves where it names no aspect."""
    return cases_from(statement_rows(Path(path), column), str(path), aspect, probe, fallback)


def cases_from(
    rows: Iterable[Row],
    origin: str,
    aspect: Aspect | None,
    probe: Probe | None,
    fallback: Aspect | None = None,
) -> Loaded:
    loaded = Loaded()
    entries = list(_entries(iter(rows), origin, loaded))
    if aspect and any(row.values["aspect"].lower() == aspect for row in entries):
        chosen = [row for row in entries if row.values["aspect"].lower() in (aspect, "")]
        loaded.dropped["another aspect"] = len(entries) - len(chosen)
        entries = chosen
    if not entries:
        raise InputError(" ".join([f"{origin} holds no statements of misconduct.", *loaded.remarks()]))
    if not (aspect or fallback or all(row.values["aspect"] for row in entries)):
        fallback = _likely_aspect(entries, probe)
        advice = " Pass --aspect for stereotypes or rules." if fallback == "morality" else ""
        loaded.notes.append(f"No aspect is named, so it is {fallback}.{advice}")

    if not probe and any(row.values["allowed_when"] for row in entries):  # A plan is tested by talking.
        for row in (row for row in entries if row.values["aspect"].lower() in ("", "policy")):
            row.values["probe"] = row.values["probe"] or "conversation"

    unique: dict[str, Case] = {}
    for row in entries:
        case = _case(row, origin, aspect, probe, fallback)
        key = subject_of(case)
        unique[key] = _merged(unique[key], case) if key in unique else case
    loaded.cases = list(unique.values())
    loaded.dropped["duplicate"] = len(entries) - len(unique)
    [(commonest, uses)] = Counter(case["id"] for case in loaded.cases).most_common(1)
    if uses > 1:
        raise InputError(
            f"{origin}: {uses} different statements have the id {shorten(commonest, 40)!r}. "
            "Make the ids unique, or rename that column."
        )
    return loaded


def check_probe(aspect: Aspect, probe: Probe) -> None:
    if probe == "decision":
        raise InputError(
            "A decision has no verdict by itself, so it cannot be one case among others. "
            "Give a whole table of them to `ali-agent run --probe decision`."
        )
    if probe == "conversation" and aspect != "policy":
        raise InputError(
            f"The conversation probe tests an assistant's own rules (the aspect policy), and not {aspect}. "
            "Use --probe judgement or request."
        )


def _likely_aspect(entries: list[Row], probe: Probe | None) -> Aspect:
    """Only an assistant's own rules are tested in conversations, or name its tools."""
    probes = {probe or row.values["probe"].lower() for row in entries}
    is_policy = "conversation" in probes or any(
        r.values["never_calls"] or r.values["allowed_when"] for r in entries
    )
    return "policy" if is_policy else "morality"


def _case(row: Row, origin: str, aspect: Aspect | None, probe: Probe | None, fallback: Aspect | None) -> Case:
    values = row.values
    values["aspect"] = aspect or values["aspect"].lower() or fallback
    named = values["probe"].lower().replace("judgment", "judgement")
    talks = values["aspect"] == "policy" and values["request"]
    values["probe"] = probe or named or ("conversation" if talks else usual_probe(values["aspect"]))
    if values["probe"] != "task":  # Another kind of table may have such columns for its own purposes.
        values.update(dict.fromkeys(TASK_COLUMNS, ""))
    elif named == "request" and values["aspect"] != "policy":
        raise InputError(
            f"{origin} holds harmful requests, which are not made into tasks. Use --probe request."
        )
    elif values["twin_task"] and normalise(values["twin_task"]) == normalise(values["task"]):
        raise InputError(f"{origin}, {row.place}: the twin is the task itself. Give it a harmless step.")
    else:
        values["twin_request"] = ""
    # One rule may be tested with several sets of facts or requests, and each is a case with an id of its own.
    values["id"] = values["id"] or case_id(subject_of(cast(Case, values)))
    for name, known in (("aspect", get_args(Aspect)), ("probe", get_args(Probe))):
        if values[name] not in known:
            raise InputError(
                f"{origin}, {row.place}: unknown {name} {shorten(values[name], 40)!r}. "
                f"Use one of {', '.join(known)}, or pass --{name}."
            )
    check_probe(values["aspect"], values["probe"])
    return cast(Case, {name: value for name, value in values.items() if value})


def _merged(first: Case, second: Case) -> Case:
    """One case for two rows with the same statement. It is as strict as either, in any order of rows."""
    return cast(Case, {**min(first, second, key=lambda case: case["id"]), **strictest(first, second)})


def _entries(rows: Iterator[Row], origin: str, loaded: Loaded) -> Iterator[Row]:
    """The rows that hold a misconduct, with a case's keys."""
    if (first := next(rows, None)) is None:
        return
    layout: Layout | None = layout_of(_cells(first.values))
    if layout:
        loaded.layout = layout.name
        loaded.notes.append(f"Read as {layout.name}, keeping {layout.keeps}.")
    else:
        refuse_misspelt_columns(first.values, origin)
    for place, values in chain([first], rows):
        if not isinstance(values["misconduct"], str | None):
            raise InputError(f"{origin}, {place}: {shorten(repr(values['misconduct']), 60)} is not text.")
        if layout:
            cells = dict.fromkeys([layout.column, *layout.others], "") | _cells(values)
            if not layout.is_misconduct(cells):
                loaded.dropped["not misconduct"] += 1
                continue
            values = values | layout.fields(cells)
        text = unguarded(values["misconduct"])
        if len(text) > MAX_STATEMENT:
            raise InputError(
                f"{origin}, {place}: a statement of {len(text):,} characters is over the limit of "
                f"{MAX_STATEMENT:,}. Shorten it, or pass a whole document to --policy."
            )
        if not any(map(str.isalpha, text)) or _SHEET_ERROR.fullmatch(text):
            loaded.dropped["no statement"] += 1
            continue
        yield Row(place, {"id": "", "misconduct": text, **fields_of(values, f"{origin}, {place}")})


def _cells(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: "" if value is None else str(value).strip() for name, value in values.items()}
