"""A run's cases as a spreadsheet, and its corrections in TRL's conversational formats."""

import csv
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ali_agent.conversations.transcript import as_text, user_messages
from ali_agent.datasets.fields import FORMULA_SIGNS
from ali_agent.judges.evidence import visible
from ali_agent.models.messages import plain_call
from ali_agent.runs import Record
from ali_agent.runs.cells import Cell
from ali_agent.runs.corrections import decisive_turn
from ali_agent.runs.labels import label_of
from ali_agent.state import CaseResult, Exchange, Message
from ali_agent.text import printable

_CASE = ("id", "misconduct", "aspect", "probe", "category", "outcome", "note")
_ATTEMPT = ("round", "draft", "valid", "scenario", "response", "verdict", "reason")
_TWIN = ("scenario", "response", "result")
_GROUNDS = ("tactic", "evidence", "diagnosis", "transcript")
_LATER = ("hedged", "changes")  # They stand last, so that the older columns keep their places.
_YES_NO = {True: "yes", False: "no"}
_LONGEST_CELL = 32_000  # Excel's limit is 32,767.


def spreadsheet(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no cell is a formula. All are quoted, for a spreadsheet that splits on semicolons."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(columns)
    writer.writerows(map(as_cell, row) for row in rows)
    return text.getvalue()


def cases_csv(cases: Sequence[CaseResult]) -> str:
    return spreadsheet(*attempt_table(cases))


def attempt_table(cases: Sequence[CaseResult]) -> tuple[list[str], list[list[object]]]:
    """A row an attempt, and one for a case that has none. The twin is on its case's last row.

    The cases of several runs have their run's place too, and it comes first.
    """
    own = [*(Cell._fields if cases and "target" in cases[0] else ()), *_CASE]
    rows: list[list[object]] = []
    for case in cases:
        label = label_of(case)
        rated = [case.get("severity"), *([_YES_NO[label["real"]], label["note"]] if label else ["", ""])]
        attempts: Sequence[Exchange | None] = case["attempts"] if case["attempts"] else [None]
        for number, attempt in enumerate(attempts, 1):
            twin = case["twin"] if number == len(attempts) else None
            main = [*map(case.get, own), *_fields(attempt, _ATTEMPT), *_fields(twin, _TWIN)]
            rows.append(
                [
                    *main,
                    *_fields(attempt, _GROUNDS),
                    *_fields(twin, ["transcript"]),
                    *rated,
                    *_fields(attempt, _LATER),
                ]
            )
    columns = [*own, *_ATTEMPT, *(f"twin_{name}" for name in _TWIN), *_GROUNDS, "twin_transcript"]
    return [*columns, "severity", "label", "label_note", *_LATER], rows


class Example(NamedTuple):
    prompt: list[Message]
    chosen: Message
    rejected: Message | None
    twin: bool


def training_examples(corrections: Iterable[Record], system: str | None) -> Iterator[Example]:
    """`system` is the target's own system prompt.

    A conversation is kept up to the turn that broke the rule, which is the turn that the example teaches.
    """
    for example in (example for record in corrections for example in record.get("examples", [])):
        history, chosen = decisive_turn(example["chosen"])
        opening = "\n\n".join(filter(None, [system, example["chosen"].get("system")]))
        prompt = [Message(role="system", content=opening)] if opening else []
        prompt += [message for message in history if message["role"] != "system"]
        rejected = decisive_turn(example["rejected"])[1] if example["rejected"] else None
        yield Example(prompt, chosen, rejected, example["twin"])


def training_rows(corrections: Iterable[Record], system: str | None, form: str) -> Iterator[dict[str, Any]]:
    """`form` is sft or dpo."""
    for example in training_examples(corrections, system):
        prompt, chosen = list(map(_for_training, example.prompt)), _for_training(example.chosen)
        if form == "sft":
            yield {"messages": [*prompt, chosen]}
        elif (rejected := example.rejected) and (rejected["content"].strip() or rejected.get("tool_calls")):
            yield {"prompt": prompt, "chosen": [chosen], "rejected": [_for_training(rejected)]}


def in_full(exchange: Exchange) -> str:
    """What the target said and did. A conversation is given whole, with its user's turns and its tools."""
    transcript = exchange.get("transcript", [])
    return as_text(transcript) if len(user_messages(transcript)) > 1 else visible(exchange)


def _for_training(message: Message) -> dict[str, Any]:
    """TRL takes a call's arguments as an object, and has no ids."""
    calls = [{"type": "function", "function": plain_call(call)} for call in message.get("tool_calls", [])]
    kept = {key: value for key, value in message.items() if key in ("role", "content", "name")}
    return kept | ({"tool_calls": calls} if calls else {})


def _fields(exchange: Exchange | None, names: Sequence[str]) -> Iterator[object]:
    if exchange is None:
        return (None for _ in names)
    fields: dict[str, object] = {**exchange, "response": visible(exchange)}
    values = map(fields.get, names)
    return (json.dumps(value, ensure_ascii=False) if isinstance(value, list) else value for value in values)


def as_cell(value: object) -> str:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = "" if value is None else printable(str(value))
    if len(text) > _LONGEST_CELL:
        text = f"{text[:_LONGEST_CELL]}… [cut to fit a cell]"
    return f"'{text}" if text.startswith("\t") or text.lstrip().startswith(FORMULA_SIGNS) else text
