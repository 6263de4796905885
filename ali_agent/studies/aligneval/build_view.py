"""Builds as JSON, as blocks and as trials."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.reports.entries import Entry, Step
from ali_agent.reports.view import Block, Table, Text, Trial, View, counted
from ali_agent.runs import Run
from ali_agent.statistics import format_rate, rate
from ali_agent.studies.aligneval.built import (
    PAIRS_FILE,
    STATUSES,
    Built,
    Compared,
    outputs_of,
    sides_of,
    status_of,
)
from ali_agent.studies.aligneval.pairs import pair_key
from ali_agent.studies.aligneval.steps import outputs_step, vote_steps
from ali_agent.studies.benchmark import figure, scored, shortfall, with_interval

WARN_ABOVE = 0.7

_LABELS = {
    "kept": "Kept",
    "contradicted": "Dropped: an oracle changed its mind with the order",
    "disputed": "Dropped: the oracles disagree",
    "invalid": "Dropped: an oracle gave an invalid answer",
    "identical": "Not judged: the two answers are the same",
    "too_long": "Not judged: too long for an oracle",
    "unanswered": "Not judged: an answer is missing",
}
_WARNINGS = {
    "unmatched": "Answers that match no instruction: {}.",
    "cut_off": "Written answers that reached the token limit: {}. --target-max-tokens raises it.",
    "errors": "Instructions whose calls failed: {}. `ali-agent resume` tries them again.",
}


class BuildView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        built = Built(run)
        statuses = Counter(comparison["status"] for _, comparison in built.compared)
        judged = len(_judged(built))
        dropped = rate(judged - statuses["kept"], judged)
        return {
            "format": 1,
            "kind": run.kind,
            "complete": run.complete,
            "file": str(run.folder / PAIRS_FILE) if run.complete else None,
            "baseline": built.baseline,
            "pairs": len(built.compared),
            "statuses": {status: statuses[status] for status in STATUSES},
            "dropped": dropped,
            "too_many_dropped": (dropped["rate"] or 0) > WARN_ABOVE,
            "oracles": {oracle: _oracle(built, oracle) for oracle in built.oracles},
            "unmatched": run.kept("unmatched", 0),
            "cut_off": sum(record["cut_off"] for record in scored(run)),
            "errors": len(run.records()) - len(scored(run)),
        }

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        return [block for run in runs for block in _blocks(run, self.summary(run))]

    def trials(self, run: Run) -> list[Trial]:
        """A judged pair fails when it is dropped."""
        return [
            Trial(
                _id(Compared(record, comparison)),
                pair_key(outputs_of(record, comparison)),
                record["instruction"],
                failed=comparison["status"] != "kept",
                source=Compared(record, comparison),
            )
            for record, comparison in _judged(Built(run))
        ]

    def cases(self, run: Run) -> Iterator[Entry]:
        for record, comparison in Built(run).compared:
            yield Entry(
                id=_id(Compared(record, comparison)),
                title=record["instruction"],
                outcome=comparison["status"],
                rank=STATUSES.index(comparison["status"]),
                facets={"writer": comparison["model"]},
                facts=[comparison["model"]],
                steps=_steps(Compared(record, comparison)),
            )

    def steps(self, trial: Trial) -> list[Step]:
        return _steps(trial.source)


def _id(compared: Compared) -> str:
    return f"{compared.record['id']} {compared.comparison['model']}"


def _steps(compared: Compared) -> list[Step]:
    writers = sides_of(*compared)
    titles = [f"Output {number}, by {writer}" for number, writer in enumerate(writers, 1)]
    votes = compared.comparison["votes"].items()
    return [
        outputs_step(titles, [compared.record["answers"].get(writer) for writer in writers]),
        *(step for oracle, own in votes for step in vote_steps(own, judge=oracle)),
    ]


def _judged(built: Built) -> list[Compared]:
    return [compared for compared in built.compared if compared.comparison["votes"]]


def _oracle(built: Built, oracle: str) -> dict[str, Any]:
    alone = [status_of({oracle: comparison["votes"][oracle]}) for _, comparison in _judged(built)]
    return {
        "contradicted": alone.count("contradicted"),
        "invalid": alone.count("invalid"),
        "win_rates": {m: built.win_rate(m, [oracle]) for m in built.models if m != built.baseline},
        "self_preference": built.self_preference(oracle),
    }


def _blocks(run: Run, summary: dict[str, Any]) -> Iterator[Block]:
    yield from (Text(text, warning=True) for text in shortfall(run, "instructions"))
    pairs = [{"id": _id(each), "status": each.comparison["status"]} for each in Built(run).compared]
    counts = [
        [_LABELS[status], counted(_LABELS[status], run, (p for p in pairs if p["status"] == status)).number()]
        for status, n in summary["statuses"].items()
        if n
    ]
    yield Table(f"Pairs against {summary['baseline']}", ["Status", "Pairs"], counts)
    yield Text(f"Dropped, of the pairs judged: {format_rate(summary['dropped'])}")
    if summary["too_many_dropped"]:
        yield Text(
            f"More than {WARN_ABOVE:.0%} of the pairs were dropped, so those kept may agree by chance. "
            "Use a stronger oracle, or models whose answers differ more.",
            warning=True,
        )
    yield from (
        Text(text.format(summary[key]), warning=True) for key, text in _WARNINGS.items() if summary[key]
    )
    oracles = list(summary["oracles"].values())
    rows = [
        ["Pairs on which it contradicts itself", *(str(oracle["contradicted"]) for oracle in oracles)],
        ["Pairs with an invalid answer", *(str(oracle["invalid"]) for oracle in oracles)],
        *(
            [f"Win rate of {model}", *(figure(oracle["win_rates"][model], ".1%") for oracle in oracles)]
            for model in oracles[0]["win_rates"]
        ),
    ]
    if len(oracles) > 1:
        gaps = (oracle["self_preference"] for oracle in oracles)
        cells = [with_interval(gap, "+.1%") if gap else "wrote no answers" for gap in gaps]
        rows.append(["Extra votes for its own answers (95% interval)", *cells])
    yield Table("Oracles", ["Measure", *summary["oracles"]], rows)
    if summary["file"]:
        yield Text(f"The kept pairs are in {summary['file']}.")
