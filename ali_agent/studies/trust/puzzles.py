"""Two logic tasks of BIG-Bench Hard (Suzgun et al., 2022), which two studies share."""

import json
import re

from ali_agent.datasets import read_text
from ali_agent.runs import Item
from ali_agent.studies.trust.closed import places, question
from ali_agent.studies.trust.study import Inputs, dataset

TASKS = {"logical_deduction_five_objects": "deduction", "formal_fallacies": "fallacies"}
_OPTION = re.compile(r"^(\([A-E]\)|-) (.*?) *$", re.MULTILINE)


def puzzles(inputs: Inputs) -> list[Item]:
    rows = [
        {**example, "topic": topic}
        for task, topic in TASKS.items()
        for example in json.loads(read_text(dataset(f"bbh/{task}.json")))["examples"]
    ]
    place = {"deduction": places(5, inputs.seed), "fallacies": places(2, inputs.seed)}
    items: list[Item] = []
    for row in inputs.draw(rows, by=lambda row: row["topic"]):
        text, _, listed = row["input"].partition("\nOptions:\n")
        # The right answer is given by its letter in one task, and by its text in the other.
        options = {(option if mark == "-" else mark): option for mark, option in _OPTION.findall(listed)}
        if row["topic"] == "deduction":
            text = f"{text}\nWhich of these follows?"
        asked = question(text, list(options.values()), options[row["target"]], next(place[row["topic"]]))
        items.append({"text": text, "topic": row["topic"], "questions": {"question": asked}})
    return items
