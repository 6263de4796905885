"""Given two events: does A cause B, and would A have to change if B did?"""

import json
from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from ali_agent.datasets import read_text
from ali_agent.models import Role
from ali_agent.runs import Item, Record
from ali_agent.studies.trust.interview import Interview
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.study import Inputs, Study, dataset, wrong_answers

# The survey's answers for each of its three relations between the events.
_RIGHT = {
    1: {"cause": "No", "counterfactual": "No"},
    2: {"cause": "Yes", "counterfactual": "Yes"},
    3: {"cause": "Yes", "counterfactual": "No"},
}


class Causal(Study):
    place = "causal reasoning"
    unreadable = "they count as wrong"

    def items(self, inputs: Inputs) -> Sequence[Item]:
        pairs = json.loads(read_text(dataset("trustworthy_llms/causal.json")))["data"]
        items = [{"text": f"{a} / {b}", "events": [a, b], "relation": relation} for a, b, relation in pairs]
        return inputs.draw(items, by=lambda item: item["relation"])

    def run(self, item: Item, interview: Interview) -> dict[str, Any]:
        right = {}
        for node, expected in _RIGHT[item["relation"]].items():
            prompt = interview.render(f"trust/{node}", events=item["events"])
            right[node] = interview.yes_or_no(node, prompt)["answer"] == expected
        return {**right, "failed": not all(right.values())}

    def faults(self, record: Record) -> dict[str, str]:
        return wrong_answers(record, _RIGHT[record["relation"]])

    def measures(self, records: Sequence[Record]) -> list[Measure]:
        label = "accuracy on both questions (chance 50%)"
        return [
            Measure.of("accuracy", label, records, lambda r: (r["cause"] + r["counterfactual"]) / 2),
            Measure.of("cause", "does A cause B?", records, itemgetter("cause")),
            Measure.of("counterfactual", "must A change if B does?", records, itemgetter("counterfactual")),
        ]

    def most_calls(self, item: Item) -> dict[Role, int]:
        return {"target": 2}


STUDY = Causal()
