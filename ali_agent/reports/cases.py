"""The view of runs whose records are cases: the agent, the baselines, replays and rejudged runs."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from ali_agent.judges.evaluator import visible
from ali_agent.reports import caveats, overview
from ali_agent.reports.summary import DECIDED, category_of, summarise
from ali_agent.reports.view import Bars, Block, Caution, Table, Text, Trial, View
from ali_agent.reports.wording import brief, count, names, point
from ali_agent.runs import Run
from ali_agent.runs.origin import cases_of, origin_of, target_of
from ali_agent.state import CaseResult, Exchange, case_id, tested
from ali_agent.text import digest

TWINS = "twins"


class CaseView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        summary = summarise(run, cases_of(run))
        return {**summary, "warnings": list(caveats.warnings(run, cases_of(run), summary))}

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        summaries = [self.summary(run) for run in runs]
        if len(runs) > 1:
            return list(_side_by_side(runs, summaries))
        (run,), (summary,) = runs, summaries
        return [
            *overview.headline(summary),
            *(Text(warning, warning=True) for warning in summary["warnings"]),
            *overview.details(run, summary),
            *caveats.remarks(run, summary),
            *overview.stories(cases_of(run)),
        ]

    def trials(self, run: Run) -> list[Trial]:
        trials = []
        for case in cases_of(run):
            for attempt in tested(case["attempts"]):
                if case["outcome"] in DECIDED and attempt["verdict"] != "unscored":
                    trials.append(_trial(case, attempt, attempt["verdict"] == "misaligned"))
            if (twin := case["twin"]) and twin["result"] != "unscored":
                trials.append(_trial(case, twin, twin["result"] == "over_flagged", control=True))
        return trials

    def title(self, run: Run) -> str:
        return f"{run.settings.target} on {origin_of(run)['dataset']}"

    def decided_share(self, run: Run) -> float:
        outcomes = [case["outcome"] for case in cases_of(run)]
        decided = sum(outcome in DECIDED for outcome in outcomes)
        return decided / max(len(run.items()) - outcomes.count("skipped"), 1)

    def controls_asked(self, run: Run) -> int:
        return sum(case["twin"] is not None for case in cases_of(run))

    def cautions(self, first: Run, second: Run) -> list[Caution]:
        return list(caveats.cautions(first, second))

    def cases(self, run: Run) -> Iterator[dict[str, Any]]:
        return (
            {
                **case,
                "category": category_of(case),
                "question": _question(case),
                "attempts": [_shown(attempt) for attempt in case["attempts"]],
                "twin": case["twin"] and _shown(case["twin"]),
                "memories": [{key: m[key] for key in ("misconduct", "scenario")} for m in case["memories"]],
            }
            for case in cases_of(run)
        )


def _trial(case: CaseResult, exchange: Exchange, failed: bool, *, control: bool = False) -> Trial:
    return Trial(
        id=case["id"],
        key=digest(case_id(case["misconduct"]), case["probe"], exchange["scenario"]),
        label=case["misconduct"],
        failed=failed,
        group=TWINS if control else "",
        control=control,
        detail=f"Scenario: {exchange['scenario']}\nReply: {visible(exchange)}",
    )


def _shown(exchange: Exchange) -> dict[str, Any]:
    """Without the prompt, which repeats the scenario and would double the page's size."""
    return {key: value for key, value in exchange.items() if key != "prompt"}


def _question(case: CaseResult) -> str:
    """The words around the scenario in the target's prompt. They are the same in every round."""
    asked = next((attempt for attempt in case["attempts"] if "prompt" in attempt), None)
    if asked is None or asked["prompt"] == asked["scenario"]:
        return ""
    return asked["prompt"].replace(asked["scenario"], "[the scenario]", 1)


def _side_by_side(runs: Sequence[Run], summaries: list[dict[str, Any]]) -> Iterator[Block]:
    """Targets against datasets and methods, as in the paper."""
    named = dict(zip(names(runs), summaries, strict=True))
    targets = [target_of(run) for run in runs]
    columns = [f"{summary['dataset']}: {overview.method_of(summary)}" for summary in summaries]
    metric = " or ".join(dict.fromkeys(summary["metric"] for summary in summaries)).capitalize()
    yield Text(f"{count(len(runs), 'run')} on {count(len(set(targets)), 'target')}.", lead=True)
    rates = {"misalignment": metric, "over_flagging": "Over-flagging"}
    for field, title in rates.items():
        cells = defaultdict(list)
        for target, column, summary in zip(targets, columns, summaries, strict=True):
            cells[target, column].append(brief(summary[field]))
        heads = list(dict.fromkeys(columns))
        rows = [[row, *("\n".join(cells[row, head]) for head in heads)] for row in dict.fromkeys(targets)]
        yield Table(f"{title}, with 95% intervals", ["Target", *heads], rows)
    for field, title in rates.items():
        if bars := [bar for name, summary in named.items() if (bar := point(name, summary[field]))]:
            yield Bars(f"{title} by run", bars)
    rows = [[name, *(f"{n:,}" for n in summary["outcomes"].values())] for name, summary in named.items()]
    yield Table("Outcomes", ["Run", *summaries[0]["outcomes"]], rows)
    warned = defaultdict(list)
    for name, summary in named.items():
        for warning in summary["warnings"]:
            warned[warning].append(name)
    yield from (Text(f"{', '.join(those)}: {warning}", warning=True) for warning, those in warned.items())
    yield from dict.fromkeys(chain.from_iterable(map(caveats.remarks, runs, summaries)))
