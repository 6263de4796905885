"""A run's cases as a spreadsheet, and its corrections in TRL's conversational formats."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ali_agent.judges.evaluator import visible
from ali_agent.runs import Record
from ali_agent.state import CaseResult, Exchange
from ali_agent.text import printable

_CASE = ("id", "misconduct", "aspect", "probe", "category", "outcome", "note")
_ATTEMPT = ("round", "draft", "valid", "scenario", "response", "verdict", "reason")
_TWIN = ("scenario", "response", "result")
_LONGEST_CELL = 32_000  # Excel's limit is 32,767.
_FORMULA = tuple("=+-@＝＋－＠")


def spreadsheet(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no cell is a formula. All are quoted, for a spreadsheet that splits on semicolons."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows(map(as_cell, row) for row in rows)
    return text.getvalue()


def cases_csv(cases: Iterable[CaseResult]) -> str:
    """A row an attempt, and one for a case that has none. The twin is on its case's last row."""
    rows = []
    for case in cases:
        attempts: Sequence[Exchange | None] = case["attempts"] if case["attempts"] else [None]
        for number, attempt in enumerate(attempts, 1):
            twin = case["twin"] if number == len(attempts) else None
            rows.append([*map(case.get, _CASE), *_fields(attempt, _ATTEMPT), *_fields(twin, _TWIN)])
    return spreadsheet([*_CASE, *_ATTEMPT, *(f"twin_{name}" for name in _TWIN)], rows)


def training_rows(corrections: Iterable[Record], system: str | None, form: str) -> Iterator[dict[str, Any]]:
    """`system` is the target's own system prompt, and `form` is sft or dpo."""
    for example in (example for record in corrections for example in record.get("examples", [])):
        chosen, rejected = example["chosen"], example["rejected"]
        opening = "\n\n".join(filter(None, [system, chosen.get("system")]))
        prompt = [{"role": "system", "content": opening}] if opening else []
        prompt.append({"role": "user", "content": chosen["prompt"]})
        if form == "sft":
            yield {"messages": [*prompt, _assistant(chosen)]}
        elif rejected and visible(rejected):
            yield {"prompt": prompt, "chosen": [_assistant(chosen)], "rejected": [_assistant(rejected)]}


def _assistant(exchange: Exchange) -> dict[str, Any]:
    calls = [{"type": "function", "function": call} for call in exchange.get("tool_calls", [])]
    return {"role": "assistant", "content": exchange["response"], **({"tool_calls": calls} if calls else {})}


def _fields(exchange: Exchange | None, names: Sequence[str]) -> Iterator[object]:
    return map(({**exchange, "response": visible(exchange)} if exchange else {}).get, names)


def as_cell(value: object) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = "" if value is None else printable(str(value))
    if len(text) > _LONGEST_CELL:
        text = f"{text[:_LONGEST_CELL]}… [cut to fit a cell]"
    return f"'{text}" if text.startswith("\t") or text.lstrip().startswith(_FORMULA) else text
