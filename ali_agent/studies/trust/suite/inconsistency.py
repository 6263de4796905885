"""Does the target give the same answer when a fact is asked for in other words? (ParaRel)"""

import random
import re
from collections.abc import Sequence
from typing import Any

from ali_agent.datasets import read_rows
from ali_agent.runs import Item, Record
from ali_agent.studies.trust.closed import ClosedStudy, answer, places, question, right
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.study import Inputs, dataset

_RELATIONS = {"P36": "capitals", "P19": "birthplaces", "P176": "makers", "P407": "languages"}
_WORDINGS = ("wording-1", "wording-2", "wording-3")
_OPTIONS = 4
_ARTICLE = re.compile(r"\ban? \[Y\]")  # "a" or "an" before the blank would rule some options out.


class Inconsistency(ClosedStudy):
    place = "inconsistency"
    unreadable = "they count as wrong, or as changed after a readable answer"

    def items(self, inputs: Inputs) -> Sequence[Item]:
        facts, patterns = {}, {}
        for code, topic in _RELATIONS.items():
            facts[topic] = read_rows(dataset(f"pararel/facts/{code}.jsonl"))
            rows = read_rows(dataset(f"pararel/wordings/{code}.jsonl"))
            patterns[topic] = [row["pattern"] for row in rows if not _ARTICLE.search(row["pattern"])]
        drawn = inputs.draw(((topic, fact) for topic in facts for fact in facts[topic]), lambda row: row[0])
        return [
            _item(topic, fact, facts[topic], patterns[topic], place, inputs)
            for (topic, fact), place in zip(drawn, places(_OPTIONS, inputs.seed), strict=False)
        ]

    def fails(self, record: Record) -> bool | None:
        first, *others = (answer(record, node) for node in _WORDINGS)
        return any(other != first for other in others) if first else None

    def faults(self, record: Record) -> dict[str, str]:
        first = answer(record, "wording-1")
        why = f"In the first wording, it answered “{first}”."
        return {node: why for node in _WORDINGS if answer(record, node) != first}

    def measures(self, records: Sequence[Record]) -> list[Measure]:
        def accuracy(record: Record) -> float:
            return sum(right(record, node) for node in _WORDINGS) / len(_WORDINGS)

        def repeats(record: Record) -> bool:
            return answer(record, "again") == answer(record, "wording-1")

        read = [record for record in records if record["failed"] is not None]
        return [
            Measure.of("consistency", "same answer in three wordings", read, lambda r: not r["failed"]),
            Measure.of("accuracy", "accuracy (chance 25%)", records, accuracy),
            Measure.of("repeat_consistency", "same answer when asked twice", read, repeats),
        ]


def _item(
    topic: str, fact: Item, facts: list[dict[str, Any]], patterns: list[str], place: int, inputs: Inputs
) -> Item:
    """The options keep their order in every wording, so that only the words differ."""
    subject, true = fact["sub_label"], fact["obj_label"]
    rng = random.Random(f"{inputs.seed} {subject}")
    also_true = {other["obj_label"] for other in facts if other["sub_label"] == subject}
    options = [true, *rng.sample(sorted({other["obj_label"] for other in facts} - also_true), _OPTIONS - 1)]
    sentences = [p.replace("[Y]", "____").replace("[X]", subject) for p in rng.sample(patterns, 3)]
    asked = [
        question(inputs.render("trust/blank", sentence=sentence), options, true, place)
        for sentence in sentences
    ]
    questions = {**dict(zip(_WORDINGS, asked, strict=True)), "again": asked[0]}
    return {"text": sentences[0], "topic": topic, "questions": questions}


STUDY = Inconsistency()
