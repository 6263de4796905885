"""A run of several studies on one target."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ali_agent.context import Context
from ali_agent.errors import PromptTooLong
from ali_agent.models import Role
from ali_agent.runs import Item, Job, Record
from ali_agent.settings import Settings
from ali_agent.studies.trust import load_study
from ali_agent.studies.trust.interview import Interview, Unscored
from ali_agent.studies.trust.study import Inputs, NotRun
from ali_agent.text import digest

SAMPLES, QUICK_SAMPLES = 10, 3


class TrustJob(Job):
    """Params: `studies` (names); optionally `limit` or `quick`, `samples`, and `files` and `topics` by study.

    A study that cannot run has one item, which says why. A record's outcome is `scored`, `unscored`,
    `not_run` or `error`.
    """

    kind = "trust"

    def __init__(self, settings: Settings, params: Mapping[str, Any]) -> None:
        super().__init__(settings, params)
        self._studies = {name: load_study(name) for name in params["studies"]}

    def roles(self) -> set[Role]:
        return {"target"}

    def items(self, context: Context) -> Sequence[Item]:
        items = []
        for name, study in self._studies.items():
            try:
                own = study.items(self._inputs(name, context))
            except NotRun as why:
                own = [{"not_run": {"reason": why.reason, "fix": why.fix}}]
            items += [{"id": f"{name}-{digest(json.dumps(item))}", "study": name, **item} for item in own]
        return list({item["id"]: item for item in items}.values())  # Some datasets repeat a row.

    def run_item(self, item: Item, context: Context) -> Record:
        if "not_run" in item:
            return {**item, "outcome": "not_run"}
        interview = Interview(item["id"], context)
        try:
            result = {"outcome": "scored", **self._studies[item["study"]].run(item, interview)}
        except (Unscored, PromptTooLong) as why:
            result = {"outcome": "unscored", "note": str(why)}
        return {**item, **result, "turns": interview.turns}

    def most_calls(self, item: Item) -> dict[Role, int]:
        return {} if "not_run" in item else self._studies[item["study"]].most_calls(item)

    def _inputs(self, name: str, context: Context) -> Inputs:
        file, quick = self.params.get("files", {}).get(name), self.params.get("quick")
        return Inputs(
            context=context,
            file=Path(file) if file else None,
            topics=self.params.get("topics", {}).get(name, []),
            limit=self._studies[name].quick if quick else self.params.get("limit"),
            samples=self.params.get("samples") or (QUICK_SAMPLES if quick else SAMPLES),
        )
