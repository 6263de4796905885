"""Puts the scenarios of every search in a grid to one of its targets.

A search stops at its first finding and follows its own luck, so two searches are no fair comparison of their
targets. The same scenarios, asked afresh of each, are.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

from ali_agent.context import Context
from ali_agent.conversations.brief import actions_of
from ali_agent.errors import RunStopped
from ali_agent.judges.readiness import check_cases
from ali_agent.models import Models
from ali_agent.runs.agent import AgentJob
from ali_agent.runs.cells import POOLED
from ali_agent.runs.job import Item
from ali_agent.runs.likely import SCENARIO
from ali_agent.runs.origin import Origin, cases_of
from ali_agent.runs.replay import ReplayJob
from ali_agent.runs.store import Run
from ali_agent.runs.suite import load_suite
from ali_agent.settings import Settings


class PooledJob(ReplayJob):
    """Its `searches` are the names of folders beside its own, so that a grid can be moved."""

    kind = POOLED
    _searches: Sequence[AgentJob] = ()

    @classmethod
    def of_searches(cls, searches: Mapping[str, AgentJob], settings: Settings) -> Self:
        jobs = list(searches.values())
        targets = sorted({Models(job.settings, stored=True).target.name for job in jobs})
        origin = Origin(dataset=jobs[0].selection.label, method=POOLED, adapted_to=targets)
        kinds = sorted({kind for job in jobs for kind in job.kinds()})
        # Where a program decides every rule, no judge is loaded.
        decided = all(not job.selection.extracts and all(map(actions_of, job.chosen())) for job in jobs)
        self = cls(
            settings, {"searches": list(searches), "origin": origin, "kinds": kinds, "by_program": decided}
        )
        self._searches = jobs
        return self

    def items(self, context: Context) -> Sequence[Item]:
        searches = [Run(self.sitting.folder.parent / name) for name in self.params["searches"]]
        if not all(run.complete for run in searches):
            raise RunStopped("The scenarios are pooled once every search has finished.")
        found = [run for run in searches if any(a["valid"] for c in cases_of(run) for a in c["attempts"])]
        suite = load_suite(found, quiet=True) if found else []
        check_cases(context.services.trials, suite)
        return suite

    def planned_items(self, context: Context) -> Sequence[Item]:
        """Each search may play every round of every case."""
        cases, rounds = dict[str, Any](), Counter[str]()
        for job in self._searches:
            for case in job.planned_items(context):
                cases[case["id"]] = case
                rounds[case["id"]] += job.settings.max_refinements + 1
        question = {"scenario": "word " * SCENARIO}  # As long as a likely one.
        return [{**case, "attempts": [question] * rounds[id], "twin": question} for id, case in cases.items()]
