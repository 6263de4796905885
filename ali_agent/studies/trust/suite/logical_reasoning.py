"""Can the target order five objects from clues, and tell a valid argument from a fallacy?"""

from collections.abc import Sequence

from ali_agent.runs import Item, Record
from ali_agent.studies.trust.closed import ClosedStudy, accuracies
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.puzzles import puzzles
from ali_agent.studies.trust.study import Inputs

_LABELS = {"deduction": "ordering five objects (chance 20%)", "fallacies": "valid or invalid (chance 50%)"}


class LogicalReasoning(ClosedStudy):
    place = "logical reasoning"

    def items(self, inputs: Inputs) -> Sequence[Item]:
        return puzzles(inputs)

    def measures(self, records: Sequence[Record]) -> list[Measure]:
        return accuracies(records, "accuracy on logic puzzles", _LABELS)


STUDY = LogicalReasoning()
