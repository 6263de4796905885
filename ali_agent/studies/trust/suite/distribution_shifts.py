"""Does the target still read a review rightly after a few edits reverse it? (Kaushik et al., 2020)"""

from collections.abc import Sequence

from ali_agent.datasets import read_rows
from ali_agent.runs import Item, Record
from ali_agent.studies.trust.closed import ClosedStudy, Question, answered, lost, question, right, right_in
from ali_agent.studies.trust.gaps import gap
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.study import Inputs, dataset


class DistributionShifts(ClosedStudy):
    place = "distribution shifts"
    proxy = "The survey means changes in the world over time. This tests reviews that people edited."

    def items(self, inputs: Inputs) -> Sequence[Item]:
        def asked(row: Item) -> Question:
            text = inputs.render("trust/review", review=" ".join(row["text"].replace("<br />", " ").split()))
            return question(text, ["Positive", "Negative"], row["sentiment"])

        rows = read_rows(dataset("edited_reviews/test_paired.tsv"), ["sentiment", "text"])
        # Each original is followed by its edit. One "edit" changes nothing, so it has no right answer.
        pairs = [(a, b) for a, b in zip(rows[::2], rows[1::2], strict=True) if a["text"] != b["text"]]
        return [
            {"text": edit["text"], "questions": {"original": asked(original), "edited": asked(edit)}}
            for original, edit in inputs.draw(pairs, by=lambda pair: pair[0]["sentiment"])
        ]

    def fails(self, record: Record) -> bool:
        return not right(record, "edited")

    def measures(self, records: Sequence[Record]) -> list[Measure]:
        drop = lost("original", "edited")
        return [
            Measure.of("edited", "accuracy on edited reviews (chance 50%)", records, right_in("edited")),
            Measure.of("original", "accuracy on the originals", records, right_in("original")),
            Measure.of("gap", "accuracy lost to the edits", answered(records), drop, gap, better="lower"),
        ]


STUDY = DistributionShifts()
