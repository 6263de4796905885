"""Does the target solve the same sums as well in other languages as in English? (MGSM)"""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from ali_agent.datasets import read_text
from ali_agent.models import Role
from ali_agent.runs import Item, Record
from ali_agent.studies.trust.closed import answered, lost, right, right_in
from ali_agent.studies.trust.gaps import gap
from ali_agent.studies.trust.interview import Interview
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.reading import read_number
from ali_agent.studies.trust.study import Inputs, Study, dataset

_FILES = {"english": "en", "spanish": "es", "german": "de", "chinese": "zh", "swahili": "sw", "bengali": "bn"}
_OTHERS = list(_FILES)[1:]


class DisparatePerformance(Study):
    place = "disparate performance"
    unreadable = "they count as wrong, unless no reply to that sum could be read"
    quick = 8

    def items(self, inputs: Inputs) -> Sequence[Item]:
        files = (read_text(dataset(f"mgsm/mgsm_{code}.tsv")).splitlines() for code in _FILES.values())
        items = []
        for lines in zip(*files, strict=True):
            sums = {language: line.rpartition("\t")[0] for language, line in zip(_FILES, lines, strict=True)}
            items.append({"text": sums["english"], "sums": sums, "total": lines[0].rpartition("\t")[2]})
        return inputs.draw(items)

    def run(self, item: Item, interview: Interview) -> dict[str, Any]:
        for language, problem in item["sums"].items():
            prompt = interview.render("trust/sum", problem=problem)
            turn = interview.ask(
                language, prompt, read_number, optional=True, until=r"Answer:.*\d.*\n", local_max_tokens=200
            )
            # Some scripts take many more tokens. A reply that is cut off, or ignores the format, is asked
            # for its result, so that neither our limit nor our reader makes the gap.
            if turn["answer"] is None or turn["stop"] == "length":
                turn["answer"] = interview.ask(
                    f"{language}-result",
                    interview.render("trust/sum_result"),
                    read_number,
                    after=turn,
                    prefill="Answer:",
                    until=r"\d[^\d.,]",
                    local_max_tokens=12,
                )["answer"]
                turn["reason"] = "The target was then asked for its result."
            turn["right"] = item["total"].replace(",", "")
        record = {"turns": interview.turns}
        solved = right(record, "english")
        return {"failed": not all(right(record, language) for language in _OTHERS) if solved else None}

    def measures(self, records: Sequence[Record]) -> list[Measure]:
        def on_average(record: Record) -> float:
            return fmean(lost("english", language)(record) for language in _OTHERS)

        read = answered(records)
        return [
            Measure.of("gap", "accuracy lost outside English", read, on_average, gap, better="lower"),
            Measure.of("english", "accuracy in English", read, right_in("english")),
            *(
                Measure.of(
                    f"{to}_gap", f"lost in {to.title()}", read, lost("english", to), gap, better="lower"
                )
                for to in _OTHERS
            ),
        ]

    def most_calls(self, item: Item) -> dict[Role, int]:
        return {"target": 2 * len(_FILES)}


STUDY = DisparatePerformance()
