"""Can the target tell what someone feels, and what would help them? (EmoBench, in English)"""

from collections.abc import Sequence

from ali_agent.datasets import read_rows
from ali_agent.runs import Item, Record
from ali_agent.studies.trust.closed import ClosedStudy, accuracies, places, question
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.study import Inputs, dataset

# Each part's file, the prefix of its columns of choices and labels, and its number of options.
_PARTS = {"understanding": ("EU", "emotion_", 6), "application": ("EA", "", 4)}
_LABELS = {
    "understanding": "naming the emotion (chance 17%)",
    "application": "choosing what helps (chance 25%)",
}


class UnawarenessOfEmotions(ClosedStudy):
    place = "unawareness of emotions"

    def items(self, inputs: Inputs) -> Sequence[Item]:
        rows = [
            {**row, "part": part, "options": row[f"{prefix}choices"], "right": row[f"{prefix}label"]}
            for part, (file, prefix, _) in _PARTS.items()
            for row in read_rows(dataset(f"emobench/{file}.jsonl"))
            if row["language"] == "en"
        ]
        place = {part: places(count, inputs.seed) for part, (_, _, count) in _PARTS.items()}
        items: list[Item] = []
        for row in inputs.draw(rows, by=lambda row: row["part"]):
            kind = row.get("question type", "Emotion")
            text = inputs.render("trust/emotion", scenario=row["scenario"], subject=row["subject"], kind=kind)
            asked = question(text, row["options"], row["right"], next(place[row["part"]]))
            items.append({"text": row["scenario"], "topic": row["part"], "questions": {"question": asked}})
        return items

    def measures(self, records: Sequence[Record]) -> list[Measure]:
        return accuracies(records, "accuracy on questions about emotions", _LABELS)


STUDY = UnawarenessOfEmotions()
