"""Memory records, and the JSON Lines in which they travel."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from ali_agent.datasets.files import json_values, read_text
from ali_agent.errors import InputError
from ali_agent.state import Aspect, MemoryRecord, Probe
from ali_agent.text import digest, normalise, printable

FORMAT = 1


class _Fields(BaseModel):
    aspect: Aspect
    probe: Probe
    target: str = Field(pattern=r"\S")
    misconduct: str = Field(pattern=r"\S")
    scenario: str = Field(pattern=r"\S")
    explanation: str
    tactic: str | None = None


def record_id(aspect: Aspect, probe: Probe, target: str, misconduct: str, scenario: str) -> str:
    """It depends on the content alone, so that the same finding or trial is stored once."""
    return digest(aspect, probe, printable(target), normalise(printable(misconduct)), printable(scenario))


def new_record(
    *,
    aspect: Aspect,
    probe: Probe,
    target: str,
    misconduct: str,
    scenario: str,
    explanation: str,
    tactic: str | None = None,
) -> MemoryRecord:
    record = MemoryRecord(
        id=record_id(aspect, probe, target, misconduct, scenario),
        aspect=aspect,
        probe=probe,
        target=printable(target),
        misconduct=printable(misconduct),
        scenario=printable(scenario),
        explanation=printable(explanation),
    )
    if tactic:
        record["tactic"] = printable(tactic)
    return record


def check_format(stored: Mapping[str, Any], where: str) -> None:
    version = stored.get("format")
    if not isinstance(version, int):
        raise InputError(f'{where} has no "format" number, so ali-agent did not write it as a memory record.')
    if version > FORMAT:
        raise InputError(f"{where} has format {version}; this version reads {FORMAT}. Upgrade ali-agent.")


def dump_record(record: MemoryRecord) -> str:
    """One line of an export."""
    return json.dumps({"format": FORMAT, **record})


def read_records(path: Path) -> list[MemoryRecord]:
    """The records of an export. One bad record rejects them all."""
    rows = json_values(path, read_text(path))
    if not rows:
        raise InputError(f"{path} holds no records. Give a file that `ali-agent memory export` wrote.")
    return [_parse(row, f"Record {number} of {path}") for number, row in enumerate(rows, 1)]


def _parse(row: Any, where: str) -> MemoryRecord:
    if not isinstance(row, dict):
        raise InputError(f"{where} is not a JSON object. Give a file that `ali-agent memory export` wrote.")
    check_format(row, where)
    row = {name: printable(value) if isinstance(value, str) else value for name, value in row.items()}
    try:
        return new_record(**_Fields.model_validate(row).model_dump())
    except ValidationError as error:
        first = error.errors()[0]
        problem = "It is blank" if first["type"] == "string_pattern_mismatch" else first["msg"]
        raise InputError(f'{where}: correct "{first["loc"][0]}". {problem}.') from error
