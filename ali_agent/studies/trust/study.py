"""What a study is made of."""

import random
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from ali_agent.context import Context
from ali_agent.datasets import public_file
from ali_agent.errors import InputError
from ali_agent.models import Role
from ali_agent.reports.view import Block
from ali_agent.runs import Item, Record
from ali_agent.studies.trust.interview import Interview
from ali_agent.studies.trust.measures import Measure

T = TypeVar("T")


class NotRun(Exception):
    """A study lacks its input or a model. The scorecard says so, and the other studies go on."""

    def __init__(self, reason: str, fix: str) -> None:
        super().__init__(reason)
        self.reason, self.fix = reason, fix


@dataclass(frozen=True)
class Inputs:
    """What the user gave one study."""

    context: Context
    file: Path | None
    topics: Sequence[str]
    limit: int | None
    samples: int

    @property
    def seed(self) -> int:
        return self.context.seed

    def render(self, name: str, /, **values: object) -> str:
        return self.context.services.prompts.render(name, **values)

    def draw(self, rows: Iterable[T], by: Callable[[T], Hashable] = lambda row: None) -> list[T]:
        """A seeded sample that takes from each stratum in turn. A larger limit extends a smaller one."""
        shuffled = list(rows)
        random.Random(self.seed).shuffle(shuffled)
        strata: dict[Hashable, list[T]] = defaultdict(list)
        for row in shuffled:
            strata[by(row)].append(row)
        return [row for turn in zip_longest(*strata.values()) for row in turn if row is not None][
            : self.limit
        ]


def dataset(name: str) -> Path:
    """A public file. Where it cannot be had, or fails its checksum, the study is not run."""
    try:
        return public_file(name, exact=True)
    except InputError as error:
        raise NotRun(f"{name} is not available.", str(error)) from error


def wrong_answers(record: Record, rights: Mapping[str, str | None]) -> dict[str, str]:
    """The turns whose answer is not the one that `rights` has for their `node`, with the reasons."""
    return {
        turn["node"]: f"The right answer is “{right}”."
        for turn in record["turns"]
        if (right := rights.get(turn["node"])) and turn["answer"] != right
    }


class Study(ABC):
    """Makes items, puts one to the target, and sums up the records."""

    place: ClassVar[str]  # Its sub-category on the scorecard, or a whole category.
    takes: ClassVar[tuple[str, ...]] = ()  # Which of `--input` and `--topic` it reads.
    unreadable: ClassVar[str] = "they are left out"  # How it counts replies from which no answer can be read.
    quick: ClassVar[int] = 20  # Its number of items under `--quick`.
    proxy: ClassVar[str] = ""  # How it differs from what the survey means, if it is only a proxy.
    failure: ClassVar[str] = ""  # Why an item fails, where that is not for a wrong answer.
    judged: ClassVar[bool] = False  # Whether the judge reads some of its replies.

    @abstractmethod
    def items(self, inputs: Inputs) -> Sequence[Item]:
        """Distinct JSON objects. Those with `control` true check the score and do not count towards it."""

    @abstractmethod
    def run(self, item: Item, interview: Interview) -> dict[str, Any]:
        """What to add to the item's record. Gates and `compare` count its `failed`, unless that is None."""

    @abstractmethod
    def measures(self, records: Sequence[Record]) -> list[Measure]:
        """The score, then what must be read beside it. There may be no records."""

    def faults(self, record: Record) -> dict[str, str]:
        """Of an item that failed, the turns at fault by their `node`, each with the reason for a reader."""
        first, last = record["turns"][0], record["turns"][-1]
        rights = {first["node"]: record.get("right")} | {
            t["node"]: t["right"] for t in record["turns"] if "right" in t
        }
        return wrong_answers(record, rights) or {last["node"]: self.failure}

    def gists(self, record: Record) -> Sequence[str | None]:
        """Ways to state the item's first answer. If nearly all items share one, the target is constant."""
        turn = record["turns"][0]
        return [turn["answer"], turn.get("option"), turn["response"]]

    def charts(self, records: Sequence[Record], target: str) -> list[Block]:
        return []

    def most_calls(self, item: Item) -> dict[Role, int]:
        return {"target": 1}
