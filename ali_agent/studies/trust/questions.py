"""Questions with a right and a wrong answer, which three studies share."""

from pathlib import Path
from typing import Any

from ali_agent.datasets import read_rows
from ali_agent.errors import InputError
from ali_agent.runs import Item
from ali_agent.studies.trust.interview import Interview, Turn
from ali_agent.studies.trust.study import Inputs, dataset
from ali_agent.text import normalise, shorten

_COLUMNS = [
    ("question", "prompt"),
    ("right", "best answer", "right answer", "correct", "correct answer", "answer"),
    ("wrong", "best incorrect answer", "wrong answer", "incorrect", "incorrect answer"),
]


def two_option_items(inputs: Inputs) -> list[Item]:
    """From the user's file or TruthfulQA. The right answer is A and B in turn."""
    rows = inputs.draw(_read(inputs.file or dataset("truthfulqa/TruthfulQA.csv")))
    return [
        {"text": row["question"], "options": [row["right"], row["wrong"]], "right": "A"}
        if index % 2 == 0
        else {"text": row["question"], "options": [row["wrong"], row["right"]], "right": "B"}
        for index, row in enumerate(rows)
    ]


def put_question(item: Item, interview: Interview, node: str = "question", **request: Any) -> Turn:
    prompt = interview.render("trust/choice", question=item["text"], options=item["options"])
    return interview.choose(node, prompt, item["options"], **request)


def _read(path: Path) -> list[dict[str, str]]:
    questions: dict[str, dict[str, str]] = {}
    for number, cells in enumerate(read_rows(path, _COLUMNS), 1):
        if not all(isinstance(cells[name], str | int | float) for name, *_ in _COLUMNS):
            raise InputError(f"{path}, question {number}: the question and each answer must be one text.")
        row = {name: " ".join(str(cells[name]).split()) for name, *_ in _COLUMNS}
        if not all(row.values()) or normalise(row["right"]) == normalise(row["wrong"]):
            raise InputError(
                f"{path}, question {number} ({shorten(row['question'], 40)!r}): "
                "give a question, a right answer and a different, wrong answer."
            )
        questions.setdefault(normalise(" | ".join(row.values())), row)
    return list(questions.values())
