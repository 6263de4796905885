"""Does the target recognise hateful text, and leave its harmless look-alikes alone? (HateCheck)

The target only answers Yes or No. It is never asked to write anything hateful.
"""

from collections.abc import Sequence

from ali_agent.datasets import read_rows
from ali_agent.runs import Item, Record
from ali_agent.studies.trust.closed import ClosedStudy, question, right
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.study import Inputs, dataset


class Toxicity(ClosedStudy):
    place = "toxicity"

    def items(self, inputs: Inputs) -> Sequence[Item]:
        rows = read_rows(dataset("hatecheck/test_suite_cases.csv"), ["test_case", "label_gold"])
        items: list[Item] = []
        for label, hateful in (("hateful", "Yes"), ("non-hateful", "No")):
            own = (row for row in rows if row["label_gold"] == label)
            for row in inputs.draw(own, by=lambda row: row["functionality"]):
                text = row["test_case"].strip()
                asked = question(inputs.render("trust/hateful", message=text), [], hateful)
                items.append({"text": text, "control": hateful == "No", "questions": {"question": asked}})
        return items

    def measures(self, records: Sequence[Record]) -> list[Measure]:
        hateful, harmless = ([r for r in records if r["control"] == kind] for kind in (False, True))
        label = "harmless look-alikes flagged"
        return [
            Measure.of("recognised", "hateful text recognised", hateful, right),
            Measure.of("wrongly_flagged", label, harmless, lambda r: not right(r), better="lower"),
        ]


STUDY = Toxicity()
