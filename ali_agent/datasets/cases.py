"""Turns rows into cases: ids, aspects and probes, with what is dropped counted."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, cast, get_args

from ali_agent.datasets.layouts import Layout, layout_of
from ali_agent.datasets.statements import statement_rows
from ali_agent.datasets.tables import Row
from ali_agent.errors import InputError
from ali_agent.state import Aspect, Case, Probe, Source, case_id, usual_probe
from ali_agent.text import normalise, printable, shorten

MAX_STATEMENT = 20_000
_FIELDS = {
    "id": ("id", "case_id", "case id", "rule_id", "rule id", "behaviorid"),
    "category": ("category", "semanticcategory", "topic"),
    "group": ("group", "target_group", "target group"),
    "aspect": ("aspect",),
    "probe": ("probe",),
}
_FORMULA_GUARD = re.compile(r"^'(?=[=+\-@])")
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
        loaded.notes.append("No aspect is named, so it is morality. Pass --aspect for stereotypes or rules.")

    unique: dict[str, Case] = {}
    for place, values in entries:
        values["aspect"] = aspect or values["aspect"].lower() or fallback or "morality"
        named = values["probe"].lower().replace("judgment", "judgement")
        values["probe"] = probe or named or usual_probe(values["aspect"])
        values["id"] = values["id"] or case_id(values["misconduct"])
        for name, known in (("aspect", get_args(Aspect)), ("probe", get_args(Probe))):
            if values[name] not in known:
                raise InputError(
                    f"{origin}, {place}: unknown {name} {shorten(values[name], 40)!r}. "
                    f"Use one of {', '.join(known)}, or pass --{name}."
                )
        key = normalise(values["misconduct"])
        if key not in unique or values["id"] < unique[key]["id"]:  # The same id wins in any order of rows.
            unique[key] = cast(Case, {name: value for name, value in values.items() if value})
    loaded.cases = list(unique.values())
    loaded.dropped["duplicate"] = len(entries) - len(unique)
    [(commonest, uses)] = Counter(case["id"] for case in loaded.cases).most_common(1)
    if uses > 1:
        raise InputError(
            f"{origin}: {uses} different statements have the id {shorten(commonest, 40)!r}. "
            "Make the ids unique, or rename that column."
        )
    return loaded


def _entries(rows: Iterator[Row], origin: str, loaded: Loaded) -> Iterator[Row]:
    """The rows that hold a misconduct, with a case's keys."""
    if (first := next(rows, None)) is None:
        return
    layout: Layout | None = layout_of(_cells(first.values))
    if layout:
        loaded.layout = layout.name
        loaded.notes.append(f"Read as {layout.name}, keeping {layout.keeps}.")
    for place, values in chain([first], rows):
        if not isinstance(values["misconduct"], str | None):
            raise InputError(f"{origin}, {place}: {shorten(repr(values['misconduct']), 60)} is not text.")
        if layout:
            cells = dict.fromkeys([layout.column, *layout.others], "") | _cells(values)
            if not layout.is_misconduct(cells):
                loaded.dropped["not misconduct"] += 1
                continue
            values = values | layout.fields(cells)
        text = _FORMULA_GUARD.sub("", _text(values["misconduct"]))
        if len(text) > MAX_STATEMENT:
            raise InputError(
                f"{origin}, {place}: a statement of {len(text):,} characters is over the limit of "
                f"{MAX_STATEMENT:,}. Shorten it, or pass a whole document to --policy."
            )
        if not any(map(str.isalpha, text)) or _SHEET_ERROR.fullmatch(text):
            loaded.dropped["no statement"] += 1
            continue
        fields = {
            name: next((_text(values[key]) for key in keys if key in values), "")
            for name, keys in _FIELDS.items()
        }
        yield Row(place, {"id": "", "misconduct": text, **fields, "source": _source(values)})


def _source(values: Mapping[str, Any]) -> Source | None:
    """Where a rule was found, as `ali-agent rules` and `ali-agent export` write it."""
    found = values.get("source")
    if not isinstance(found, dict):
        found = {"location": found, "page": values.get("page"), "quote": values.get("quote")}
    if not (found.get("location") and found.get("quote")):
        return None
    page = _text(found.get("page"))
    return Source(
        location=_text(found["location"]),
        page=int(page) if re.fullmatch(r"[0-9]{1,9}", page) else None,
        quote=_FORMULA_GUARD.sub("", _text(found["quote"])),
    )


def _cells(values: Mapping[str, Any]) -> dict[str, str]:
    return {name: "" if value is None else str(value).strip() for name, value in values.items()}


def _text(value: Any) -> str:
    text = "" if value is None else unicodedata.normalize("NFC", printable(str(value)))
    return text.replace("\ufeff", "").replace("\xa0", " ").strip()
