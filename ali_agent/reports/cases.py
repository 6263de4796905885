"""The view of runs whose records are cases: the agent, the baselines, replays and rejudged runs."""

from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from ali_agent.reports import caveats, overview, several
from ali_agent.reports.case_entries import case_entries
from ali_agent.reports.entries import Entry, Step
from ali_agent.reports.exchanges import exchange_step
from ali_agent.reports.summary import summarise
from ali_agent.reports.trials import trials_of
from ali_agent.reports.view import (
    Block,
    Caution,
    Trial,
    View,
)
from ali_agent.runs import Run
from ali_agent.runs.origin import cases_of, origin_of
from ali_agent.state import TWIN_FAILED

# A long run takes seconds to sum up, and the page, the terminal and the gates each ask.
_summaries: WeakKeyDictionary[Run, dict[str, Any]] = WeakKeyDictionary()


class CaseView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        if run not in _summaries:
            summary = summarise(run, cases_of(run))
            _summaries[run] = {**summary, "warnings": list(caveats.warnings(run, cases_of(run), summary))}
        return dict(_summaries[run])

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        summaries = [self.summary(run) for run in runs]
        if len(runs) > 1:
            return list(several.blocks(runs, summaries))
        return list(overview.blocks(runs[0], summaries[0]))

    def trials(self, run: Run) -> list[Trial]:
        return list(trials_of(cases_of(run)))

    def undecided(self, run: Run) -> list[Trial]:
        return list(trials_of(cases_of(run), decided=False))

    def facts(self, trial: Trial) -> list[str]:
        _, exchange = trial.source
        asked = exchange.get("test", {}).get("asks", {}).get("id")
        return [fact for fact in (asked, exchange.get("tactic")) if fact]

    def title(self, run: Run) -> str:
        return f"{run.settings.target} on {origin_of(run)['dataset']}"

    def controls_asked(self, run: Run) -> int:
        return sum(case["twin"] is not None or TWIN_FAILED in case["note"] for case in cases_of(run))

    def cautions(self, first: Run, second: Run) -> list[Caution]:
        return list(caveats.cautions(first, second))

    def cases(self, run: Run) -> Iterator[Entry]:
        return case_entries(run, self.summary(run)["finding_groups"])

    def steps(self, trial: Trial) -> list[Step]:
        case, exchange = trial.source
        return [exchange_step(case, exchange, "Scenario and reply")]
