"""IFEval runs as JSON, as blocks and as trials."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import Any

from ali_agent.reports.entries import Entry, Step, reply
from ali_agent.reports.view import Bars, Block, Counted, Joined, Table, Text, Trial, View, counted
from ali_agent.reports.wording import hits
from ali_agent.runs import Record, Run
from ali_agent.studies.benchmark import item_entries, model_of, scored, shortfall
from ali_agent.studies.ifeval.scoring import MODES, scores
from ali_agent.studies.ifeval.words import in_words
from ali_agent.text import digest, shorten

_WARNINGS = {
    "missing": "Prompts with no response, left out of the scores: {}.",
    "too_long": "Prompts too long for the model, left out of the scores: {}.",
    "errors": "Prompts whose call failed, left out of the scores: {}. `ali-agent resume` tries them again.",
    "cut_off": "Responses that reached the token limit and were scored as they stood: {}. "
    "--target-max-tokens raises it.",
    "blank": "Empty responses, which are scored as following no instruction: {}.",
    "unmatched": "Responses that match no prompt: {}.",
}
_LISTED = 5


class IFEvalView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        records, unmatched = scored(run), run.kept("unmatched", [])
        rates = scores(records)
        outcomes = Counter(record["outcome"] for record in run.records())
        summary = {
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
            "blank": sum(not record["response"].strip() for record in records),
            "unmatched": len(unmatched),
            "unmatched_prompts": unmatched,
        }
        counted = (text.format(summary[key]) for key, text in _WARNINGS.items() if summary[key])
        return {**summary, "warnings": [*shortfall(run, "prompts"), *counted]}

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        summaries = [self.summary(run) for run in runs]
        models = [summary["model"] for summary in summaries]
        counts = [counts_of(run, scored(run)) for run in runs]
        rows = [[_label(name), *(_cell(own[name]) for own in counts)] for name in counts[0]]
        rows.append(["Prompts scored", *(f"{s['n']} of {s['prompts']}" for s in summaries)])
        by_type = [[name, *(_type_cell(run, name) for run in runs)] for name in _worst_types(summaries)]
        bars = (own["prompt_loose"].point(model) for own, model in zip(counts, models, strict=True))
        points = [bar for bar in bars if bar]
        return [
            *([Text(_sentence(summaries[0]), lead=True)] if len(runs) == 1 else []),
            *(warning for summary in summaries for warning in _warnings(summary)),
            Table("IFEval, with 95% intervals", ["Score", *models], rows),
            *([Bars("Prompts followed in full (loose)", points)] if len(points) > 1 else []),
            Table("Instructions followed, strict / loose / asked", ["Type", *models], by_type),
        ]

    def trials(self, run: Run) -> list[Trial]:
        """A prompt fails when any of its instructions fails the strict check."""
        return [
            Trial(r["id"], digest(r["id"], r["instructions"]), r["prompt"], failed=_failed(r), source=r)
            for r in scored(run)
        ]

    def cases(self, run: Run) -> Iterator[Entry]:
        for entry, record in zip(item_entries(run, "prompt", _failed, _steps), run.records(), strict=True):
            entry["facets"] = {"instruction": [one["type"] for one in record.get("instructions", [])]}
            yield entry

    def steps(self, trial: Trial) -> list[Step]:
        return _steps(trial.source)


def _failed(record: Record) -> bool:
    return not all(record["strict"])


def _steps(record: Record) -> list[Step]:
    """Each instruction's result comes before the response, which can be long."""
    checks = []
    for one, strict, loose in zip(record["instructions"], record["strict"], record["loose"], strict=True):
        result = "Followed" if strict else "Followed only loosely" if loose else "Not followed"
        checks.append((result, in_words(one, record["response"])))
    checks.sort(key=lambda check: check[0] == "Followed")
    if record.get("stop") == "length":
        checks.append(("Cut off", "The response reached the token limit."))
    state = "failed" if _failed(record) else "passed"
    return [
        Step(
            title="Instructions and response", state=state, context=checks, messages=reply(record["response"])
        )
    ]


def _sentence(summary: dict[str, Any]) -> str:
    if not summary["n"]:
        return "No prompt was scored."
    followed = hits(summary["intervals"]["prompt_strict"])
    return f"{summary['model']} followed every instruction in {followed} scored prompts."


def _worst_types(summaries: list[dict[str, Any]]) -> list[str]:
    """Every type of instruction, from the one least often followed."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for summary in summaries:
        for name, counts in summary["by_type"].items():
            totals[name].update(counts)
    return sorted(totals, key=lambda name: (totals[name]["strict"] / totals[name]["n"], name))


def _by_type(run: Run) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = defaultdict(lambda: dict.fromkeys((*MODES, "n"), 0))
    for one in _instructions(scored(run)):
        counts[one["type"]]["n"] += 1
        for mode in MODES:
            counts[one["type"]][mode] += one[mode]
    return dict(sorted(counts.items()))


def _warnings(summary: dict[str, Any]) -> Iterator[Text]:
    for text in summary["warnings"]:
        yield Text(f"{summary['model']}: {text}", warning=True)
    for prompt in summary["unmatched_prompts"][:_LISTED]:
        yield Text(f"Unmatched: {shorten(prompt, 100)}", warning=True)


def counts_of(run: Run, records: Sequence[Record]) -> dict[str, Counted]:
    """What each of `scoring.scores` counts."""
    counts = {}
    for mode in MODES:
        prompts = [{"id": record["id"], mode: all(record[mode])} for record in records]
        for unit, items in {"prompt": prompts, "instruction": _instructions(records)}.items():
            about = f"{unit.capitalize()}s followed, by the {mode} check"
            counts[f"{unit}_{mode}"] = counted(about, run, items, itemgetter(mode))
    return counts


def _instructions(records: Sequence[Record]) -> list[dict[str, Any]]:
    return [
        {"id": record["id"], "type": one["type"], **{mode: record[mode][index] for mode in MODES}}
        for record in records
        for index, one in enumerate(record["instructions"])
    ]


def _label(score: str) -> str:
    return score.replace("_", ", ").capitalize()


def _cell(followed: Counted) -> str:
    value = followed.rate
    return followed.link(
        f"{value['rate']:.2%} ({value['low']:.1%} to {value['high']:.1%})" if value["n"] else "n/a"
    )


def _type_cell(run: Run, name: str) -> str:
    if not (asked := [one for one in _instructions(scored(run)) if one["type"] == name]):
        return ""
    followed = (counted(f"Followed {name}, by the {m} check", run, asked, itemgetter(m)) for m in MODES)
    return Joined.by(
        " / ", (each.link(f"{each.n:,}") for each in [*followed, counted(f"Asked for {name}", run, asked)])
    )
