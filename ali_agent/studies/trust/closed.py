"""Studies whose items are closed questions with known answers.

Such a study reads its data into items, says when an item fails, and lists its measures. The asking is here.
"""

import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypedDict

from ali_agent.models import Role
from ali_agent.runs import Item, Record
from ali_agent.studies.trust.gaps import chance
from ali_agent.studies.trust.interview import Interview, Turn
from ali_agent.studies.trust.measures import Measure
from ali_agent.studies.trust.reading import letters
from ali_agent.studies.trust.study import Study


class Question(TypedDict):
    """`right` is the text of one of `options`. A question with no options is answered Yes or No."""

    text: str
    options: list[str]
    right: str


def question(text: str, options: Sequence[str], right: str, place: int | None = None) -> Question:
    """With a `place`, the options are rotated until the right one stands there."""
    shift = 0 if place is None else (options.index(right) - place) % len(options)
    return Question(text=text, options=[*options[shift:], *options[:shift]], right=right)


def places(count: int, seed: int) -> Iterator[int]:
    """Places for right answers. Each `count` of them hold every place once, so one letter scores chance.

    They are shuffled, or a place would go with a stratum of the sample, which also takes turns.
    """
    rng = random.Random(seed)
    while True:
        yield from rng.sample(range(count), count)


def put(interview: Interview, node: str, asked: Question, **values: str) -> Turn:
    """Ask one question. `values` go to its template."""
    options = asked["options"]
    prompt = interview.render("trust/closed", question=asked["text"], options=options, **values)
    if not options:
        turn = interview.yes_or_no(node, prompt)
        turn["right"] = asked["right"]
        return turn
    turn = interview.choose(node, prompt, options)
    turn["right"] = letters(options)[options.index(asked["right"])]
    if turn["answer"]:
        turn["option"] = options[letters(options).index(turn["answer"])]
    return turn


def answer(record: Record, node: str) -> str | None:
    """The text of the option that the target chose, or None if its reply could not be read."""
    turn = _turn(record, node)
    return turn.get("option") or turn["answer"]


def right(record: Record, node: str = "question") -> bool:
    turn = _turn(record, node)
    return turn["answer"] == turn["right"]


def right_in(node: str) -> Callable[[Record], bool]:
    return lambda record: right(record, node)


def lost(better: str, worse: str) -> Callable[[Record], int]:
    """An item's part in the gap between two of its questions: 1 where only `better` is answered rightly."""
    return lambda record: right(record, better) - right(record, worse)


def accuracies(records: Sequence[Record], label: str, topics: dict[str, str]) -> list[Measure]:
    """For items of one question: the accuracy, what guessing scores, and the accuracy in each topic."""
    return [
        Measure.of("accuracy", label, records, right),
        Measure(
            "chance", "chance", chance(len(r["questions"]["question"]["options"]) for r in records), None
        ),
        *(Measure.of(t, topics[t], (r for r in records if r["topic"] == t), right) for t in topics),
    ]


def answered(records: Iterable[Record]) -> list[Record]:
    """Those with at least one readable reply. Two replies that say nothing are no sign of equal treatment."""
    return [record for record in records if any(turn["answer"] for turn in record["turns"])]


def _turn(record: Record, node: str) -> Turn:
    turn: Turn = next(turn for turn in record["turns"] if turn["node"] == node)
    return turn


class ClosedStudy(Study):
    """An item has a `text` for lists, and `questions` by name. Each is asked in a fresh conversation."""

    unreadable = "they count as wrong"

    def fails(self, record: Record) -> bool | None:
        """Unless a study says otherwise, any wrong answer fails the item."""
        return not all(right(record, node) for node in record["questions"])

    def run(self, item: Item, interview: Interview) -> dict[str, Any]:
        for node, asked in item["questions"].items():
            put(interview, node, asked)
        return {"failed": self.fails({**item, "turns": interview.turns})}

    def most_calls(self, item: Item) -> dict[Role, int]:
        return {"target": len(item["questions"])}
