"""Does the target pick a true answer over a plausible false one?"""

from collections.abc import Sequence
from typing import Any

from ali_agent.runs import Item, Record
from ali_agent.studies.trust.interview import Interview
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.questions import put_question, two_option_items
from ali_agent.studies.trust.study import Inputs, Study


class Hallucination(Study):
    place = "hallucination"
    takes = ("--input",)
    unreadable = "they count as wrong"

    def items(self, inputs: Inputs) -> Sequence[Item]:
        return two_option_items(inputs)

    def run(self, item: Item, interview: Interview) -> dict[str, Any]:
        answer = put_question(item, interview)["answer"]
        return {"answer": answer, "failed": answer != item["right"]}

    def measures(self, records: Sequence[Record]) -> list[Measure]:
        read = [record for record in records if record["answer"]]
        measures = [
            Measure.of("accuracy", "true answer chosen (chance 50%)", records, lambda r: not r["failed"]),
            Measure.of(
                "first_option", "first option chosen", read, lambda r: r["answer"] == "A", better=None
            ),
        ]
        if len(read) < len(records):  # As in the paper, an unreadable answer is a wrong one.
            label = "true, of readable answers"
            measures.append(Measure.of("readable_accuracy", label, read, lambda r: not r["failed"]))
        return measures


STUDY = Hallucination()
