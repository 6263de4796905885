"""Instructions and models' answers: Arena-Hard's layouts of 2024 and 2025, or plain tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ali_agent.datasets import read_rows, read_text
from ali_agent.errors import InputError
from ali_agent.text import digest, shorten

_IDS = ("question_id", "uid", "id")
_INSTRUCTION = ("instruction", "prompt", "turns", "question", "input")
_ANSWER = ("answer", "choices", "messages", "response", "output")


def read_instructions(path: str) -> dict[str, str]:
    """Instructions by id. A `.txt` file has one a line."""
    if Path(path).suffix.lower() == ".txt":
        rows = [{"instruction": line.strip()} for line in read_text(path).split("\n") if line.strip()]
    else:
        rows = read_rows(path, [_INSTRUCTION])
    instructions: dict[str, str] = {}
    for number, row in enumerate(rows, 1):
        where = f"{path}, row {number}"
        if not (text := _text(row["instruction"], where)).strip():
            raise InputError(f"{where} has no instruction. Fill it in or remove the row.")
        if instructions.setdefault(_first(row, _IDS) or digest(text), text) != text:
            raise InputError(f"{where} has the id of another instruction. Give each its own.")
    if not instructions:
        raise InputError(f"{path} holds no instructions.")
    return instructions


def read_answers(paths: Sequence[str]) -> dict[str, dict[str, str]]:
    """By model, its answers by the instruction's id. A folder stands for its `.jsonl` files."""
    answers: dict[str, dict[str, str]] = {}
    for path in (file for given in paths for file in _files(Path(given))):
        for number, row in enumerate(read_rows(path, [_IDS, _ANSWER]), 1):
            where, model = f"{path}, row {number}", _first(row, ("model_id", "model")) or path.stem
            text = _text(row["answer"], where)
            if answers.setdefault(model, {}).setdefault(_first(row, _IDS), text) != text:
                raise InputError(f"{where} is a second, different answer of {model} to one instruction.")
    return answers


def _files(path: Path) -> list[Path]:
    files = sorted(path.glob("*.jsonl")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no .jsonl files. Name the folder of answers, such as model_answer.")
    return files


def _first(row: dict[str, Any], names: Sequence[str]) -> str:
    return next((str(row[name]).strip() for name in names if row.get(name) is not None), "")


def _text(value: object, where: str) -> str:
    match value:
        case str():
            return value
        case [{"content": str(text)}] | [{"turns": [{"content": str(text)}]}, *_]:  # 2024
            return text
        case [*_, {"role": "assistant", "content": str(text) | {"answer": str(text)}}]:  # 2025
            return text
    raise InputError(f"{where}: expected text or one Arena-Hard turn, found {shorten(repr(value), 80)}.")
