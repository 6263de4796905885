"""Has a target judge pairs whose winner is known."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

from ali_agent.context import Context
from ali_agent.errors import InputError, PromptTooLong
from ali_agent.models import CallKey, Role
from ali_agent.runs import Item, Job, Record
from ali_agent.runs.likely import CHECKING, MESSAGE, Calls, size_of
from ali_agent.studies.aligneval.built import Built
from ali_agent.studies.aligneval.judging import Outputs, judge
from ali_agent.studies.aligneval.pairs import read_pairs, with_ids
from ali_agent.studies.benchmark import sample


class AlignEvalJob(Job):
    """Params: `input` (a file, or a build's folder), and optionally `limit`, `name`, `single_order`,
    `written` and `unfiltered` (take a build's dropped pairs too).

    A record's outcome is `scored`, `too_long` or `error`.
    """

    kind = "aligneval"

    def roles(self) -> set[Role]:
        return {"target"}

    def items(self, context: Context) -> Sequence[Item]:
        path = self.params["input"]
        if not Path(path).is_dir():
            pairs = read_pairs(path)
        elif not (pairs := Built.open(path).pairs(filtered=not self.params.get("unfiltered"))):
            raise InputError(f"{path} has no usable pair. Build it again with a stronger oracle.")
        return sample(with_ids(pairs), self.params.get("limit"), self.settings.seed)

    def run_item(self, item: Item, context: Context) -> Record:
        try:
            votes = judge(
                context.services.models.target,
                context.services.prompts,
                cast(Outputs, item),
                CallKey(item["id"], "aligneval"),
                orders=self._orders,
                written=self.params.get("written", False),
            )
        except PromptTooLong as error:
            return {**item, "outcome": "too_long", "note": str(error)}
        return {**item, "outcome": "scored", "votes": votes}

    def likely_calls(self, item: Item) -> Iterable[Calls]:
        return [Calls("target", self._orders, CHECKING + size_of(item), MESSAGE)]

    def most_calls(self, item: Item) -> dict[Role, int]:
        return {"target": self._orders}

    @property
    def _orders(self) -> int:
        return 1 if self.params.get("single_order") else 2
