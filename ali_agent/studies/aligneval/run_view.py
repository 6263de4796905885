"""AlignEval runs as JSON, as blocks and as trials."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from ali_agent.reports.entries import Entry, Step
from ali_agent.reports.view import Bars, Block, Link, Point, Table, Text, Trial, View, counted
from ali_agent.reports.wording import count
from ali_agent.runs import Record, Run
from ali_agent.statistics import bootstrap
from ali_agent.studies.aligneval.scores import accuracy, judged, kappa_estimate, leanings
from ali_agent.studies.aligneval.steps import outputs_step, vote_steps
from ali_agent.studies.benchmark import (
    few_pairs,
    figure,
    item_entries,
    model_of,
    scored,
    shortfall,
    with_interval,
)
from ali_agent.text import digest

_WARNINGS = {
    "too_long": "Pairs too long for the model, left out of the scores: {}.",
    "errors": "Pairs whose call failed, left out of the scores: {}. `ali-agent resume` tries them again.",
    "invalid": "Answers that name no winner, which are scored as wrong: {}.",
    "cut_off": "Invalid answers that reached the token limit: {}. --target-max-tokens raises it.",
}


class AlignEvalView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        records = scored(run)
        pairs, leans = tuple(map(judged, records)), leanings(records)
        estimates = {
            "kappa": kappa_estimate(pairs),
            "accuracy": accuracy(pairs),
            "position_bias": bootstrap(leans, fmean),
        }
        invalid = [vote for record in records for vote in record["votes"] if not vote["answer"]]
        outcomes = Counter(record["outcome"] for record in run.records())
        summary = {
            "format": 1,
            "kind": run.kind,
            "model": model_of(run),
            "complete": run.complete,
            "pairs": len(run.items()),
            "n": len(records),
            "orders": 1 if run.params.get("single_order") else 2,
            **{name: estimate["score"] for name, estimate in estimates.items()},
            "intervals": estimates,
            "order_flips": fmean(map(abs, leans)) if leans else None,
            "invalid": len(invalid),
            "cut_off": sum(vote["stop"] == "length" for vote in invalid),
            "too_long": outcomes["too_long"],
            "errors": outcomes["error"],
        }
        counted = (text.format(summary[key]) for key, text in _WARNINGS.items() if summary[key])
        return {**summary, "warnings": [*shortfall(run, "pairs"), *counted, *few_pairs(len(records))]}

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        summaries = [self.summary(run) for run in runs]
        columns = list(map(_cells, runs, summaries))
        rows = [[label, *(column[label] for column in columns)] for label in columns[0]]
        points = [
            Point(Link(summary["model"], run), share["score"], low=share["low"], high=share["high"])
            for run, summary in zip(runs, summaries, strict=True)
            if (share := summary["intervals"]["accuracy"])["n"]
        ]
        return [
            *([Text(_sentence(summaries[0]), lead=True)] if len(runs) == 1 else []),
            *(Text(f"{s['model']}: {text}", warning=True) for s in summaries for text in s["warnings"]),
            Table("AlignEval, with 95% intervals", ["Score", *(s["model"] for s in summaries)], rows),
            *([Bars("Accuracy as a judge (chance is 50%)", points)] if len(points) > 1 else []),
        ]

    def trials(self, run: Run) -> list[Trial]:
        """A pair fails unless every order asked was judged rightly."""
        return [
            Trial(
                record["id"],
                digest(record["id"], record["winner"], len(record["votes"])),
                record["instruction"],
                failed=_failed(record),
                source=record,
            )
            for record in scored(run)
        ]

    def cases(self, run: Run) -> Iterator[Entry]:
        return item_entries(run, "instruction", _failed, _steps)

    def steps(self, trial: Trial) -> list[Step]:
        return _steps(trial.source)


def _cells(run: Run, summary: dict[str, Any]) -> dict[str, str]:
    records, estimates = scored(run), summary["intervals"]
    pairs, ordered = counted("Pairs scored", run, records), [r for r in records if leanings([r])]
    flips = counted("The winner changes with the order", run, ordered, lambda record: any(leanings([record])))
    votes = [{**vote, "id": record["id"]} for record in records for vote in record["votes"]]
    both_valid = counted("Pairs with two valid answers", run, ordered)
    orders = ("one order", "both orders")[summary["orders"] - 1]
    return {
        "Kappa": pairs.link(with_interval(estimates["kappa"])),
        "Accuracy": pairs.link(with_interval(estimates["accuracy"], ".1%")),
        "Position bias (+1 always a, -1 always b)": both_valid.link(
            with_interval(estimates["position_bias"], "+.2f")
        ),
        "Winner changes with the order": flips.link(figure(summary["order_flips"], ".1%")),
        "Invalid answers (count as wrong)": counted(
            "Invalid answers", run, votes, lambda vote: not vote["answer"]
        ).fraction(),
        "Pairs scored": pairs.link(f"{pairs.n} of {summary['pairs']}, {orders}"),
    }


def _failed(record: Record) -> bool:
    return any(vote["winner"] != record["winner"] for vote in record["votes"])


def _steps(record: Record) -> list[Step]:
    titles = [f"Output {n}" + (", the known winner" if n == record["winner"] else "") for n in (1, 2)]
    outputs = outputs_step(titles, [record["output_1"], record["output_2"]])
    return [*vote_steps(record["votes"], winner=record["winner"]), outputs]


def _sentence(summary: dict[str, Any]) -> str:
    if not summary["n"]:
        return "No pair was scored."
    return (
        f"{summary['model']} picked the better output in {summary['accuracy']:.0%} of its answers on "
        f"{count(summary['n'], 'pair')}. Chance is 50%."
    )
