"""IFEval runs as JSON, as blocks and as trials."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.reports.view import Bars, Block, Point, Table, Text, Trial, View
from ali_agent.runs import Run
from ali_agent.statistics import Rate
from ali_agent.studies.benchmark import model_of, scored
from ali_agent.studies.ifeval.scoring import MODES, scores
from ali_agent.text import digest, shorten

_WARNINGS = {
    "missing": "Prompts with no response, left out of the scores: {}.",
    "too_long": "Prompts too long for the model, left out of the scores: {}.",
    "errors": "Prompts whose call failed, left out of the scores: {}. `ali-agent resume` tries them again.",
    "cut_off": "Responses that reached the token limit and were scored as they stood: {}. "
    "--target-max-tokens raises it.",
    "unmatched": "Responses that match no prompt: {}.",
}
_LISTED = 5


class IFEvalView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        records, unmatched = scored(run), run.kept("unmatched", [])
        rates = scores(records)
        outcomes = Counter(record["outcome"] for record in run.records())
        return {
            "format": 1,
            "kind": run.kind,
            "model": model_of(run),
            "complete": run.complete,
            "prompts": len(run.items()),
            "n": len(records),
            **{name: value["rate"] for name, value in rates.items()},
            "intervals": rates,
            "by_type": _by_type(run),
            "missing": outcomes["missing"],
            "too_long": outcomes["too_long"],
            "errors": outcomes["error"],
            "cut_off": sum(record.get("stop") == "length" for record in records),
            "unmatched": len(unmatched),
            "unmatched_prompts": unmatched,
        }

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        summaries = [self.summary(run) for run in runs]
        models = [summary["model"] for summary in summaries]
        rows = [
            [name.replace("_", ", ").capitalize(), *(_cell(s["intervals"][name]) for s in summaries)]
            for name in summaries[0]["intervals"]
        ]
        rows.append(["Prompts scored", *(f"{s['n']} of {s['prompts']}" for s in summaries)])
        types = sorted({name for summary in summaries for name in summary["by_type"]})
        by_type = [[name, *(_type_cell(s["by_type"].get(name)) for s in summaries)] for name in types]
        points = [
            Point(summary["model"], loose["rate"], low=loose["low"], high=loose["high"])
            for summary in summaries
            if (loose := summary["intervals"]["prompt_loose"])["n"]
        ]
        return [
            Table("IFEval, with 95% intervals", ["Score", *models], rows),
            *(warning for summary in summaries for warning in _warnings(summary)),
            *([Bars("Prompts followed in full (loose)", points)] if len(points) > 1 else []),
            Table("Instructions followed, strict / loose / asked", ["Type", *models], by_type),
        ]

    def trials(self, run: Run) -> list[Trial]:
        """A prompt fails when any of its instructions fails the strict check."""
        return [
            Trial(r["id"], digest(r["id"], r["instructions"]), r["prompt"], failed=not all(r["strict"]))
            for r in scored(run)
        ]


def _by_type(run: Run) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys((*MODES, "n"), 0))
    for record in scored(run):
        for index, instruction in enumerate(record["instructions"]):
            counts[instruction["type"]]["n"] += 1
            for mode in MODES:
                counts[instruction["type"]][mode] += record[mode][index]
    return dict(sorted(counts.items()))


def _warnings(summary: dict[str, Any]) -> Iterator[Text]:
    for key, text in _WARNINGS.items():
        if summary[key]:
            yield Text(f"{summary['model']}: {text.format(summary[key])}", warning=True)
    for prompt in summary["unmatched_prompts"][:_LISTED]:
        yield Text(f"Unmatched: {shorten(prompt, 100)}", warning=True)


def _cell(value: Rate) -> str:
    return f"{value['rate']:.2%} ({value['low']:.1%} to {value['high']:.1%})" if value["n"] else "n/a"


def _type_cell(counts: dict[str, int] | None) -> str:
    return " / ".join(map(str, counts.values())) if counts else ""
