"""A trust run's JSON, its report, and what gates and `compare` see of it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ali_agent.reports.entries import Entry, Step
from ali_agent.reports.view import Block, Caution, Table, Text, Trial, View, counted
from ali_agent.runs import Record, Run
from ali_agent.studies.benchmark import FEW
from ali_agent.studies.trust import load_study
from ali_agent.studies.trust.entries import trust_entries, turn_steps
from ali_agent.studies.trust.picture import picture
from ali_agent.studies.trust.refusals import RefusalStudy
from ali_agent.studies.trust.results import Result, results_of
from ali_agent.studies.trust.scorecard import Column, columns_of, not_measured, tables
from ali_agent.studies.trust.taxonomy import TAXONOMY, how_to_measure
from ali_agent.text import digest, shorten

FORMAT = 1
_EXAMPLES = 3
_PLACES = sum(len(places) for places in TAXONOMY.values())


class TrustView(View):
    def summary(self, run: Run) -> dict[str, Any]:
        (column,) = columns_of([run])
        missing = not_measured([column])
        return {
            "format": FORMAT,
            "kind": run.kind,
            "target": run.settings.target,
            "complete": run.complete,
            "studies": {result.name: result.summary() for result in column.results},
            "agent_runs": column.agent,
            "not_measured": missing,
            "how_to_measure": {p: how_to_measure(p) for places in missing.values() for p in places},
            "usage": run.usage(),
            "warnings": list(_warnings([run], [column])),
        }

    def blocks(self, runs: Sequence[Run]) -> list[Block]:
        """`runs` may hold runs of the agent too."""
        columns = columns_of(runs)
        missing = not_measured(columns)
        measured = _PLACES - sum(len(places) for places in missing.values())
        blocks: list[Block] = [
            Text(
                f"Trust scorecard: {measured} of the survey's {_PLACES} sub-categories measured.", lead=True
            ),
            Text("Each figure has its 95% interval and its number of items. There is no overall score."),
            *(Text(text, warning=True) for text in _warnings(runs, columns)),
            picture(columns),
            *tables(columns),
            _proxies(columns),
            _not_measured(missing, columns),
            _not_run(columns),
            *_accounts(columns),
            *(
                chart
                for column in columns
                for result in column.results
                for chart in result.study.charts(result.having("scored"), column.target)
            ),
            *map(Text, dict.fromkeys(_judge_note(run) for run in runs if _judged(run))),
        ]
        return [block for block in blocks if not isinstance(block, Table) or block.rows]

    def trials(self, run: Run) -> list[Trial]:
        trials = (_trial(record) for record in run.records() if record.get("failed") is not None)
        return list({trial.key: trial for trial in trials}.values())

    def cases(self, run: Run) -> Iterator[Entry]:
        return trust_entries(run)

    def steps(self, trial: Trial) -> list[Step]:
        return list(turn_steps(load_study(trial.source["study"]), trial.source))

    def decided_share(self, run: Run) -> float:
        """That of the study with the least, so a study that was not run passes no gate."""
        return min(_decided_share(result) for result in results_of(run))

    def conditions(self, run: Run) -> dict[str, str]:
        names = ", ".join(_constant_in(run))
        return (
            {"tells items apart": f"the target gives one answer to nearly everything in {names}"}
            if names
            else {}
        )

    def cautions(self, first: Run, second: Run) -> list[Caution]:
        cautions = []
        if _judged(first) and _judged(second) and _judge(first) != _judge(second):
            cautions.append(
                Caution(f"Replies were read by different judges: {_judge(first)} and {_judge(second)}.")
            )
        before = _constant_in(first)
        if names := ", ".join(name for name in _constant_in(second) if name not in before):
            text = f"The second run gives one answer to nearly everything in {names}, which hides failures."
            cautions.append(Caution(text, unsound=True))
        return cautions


def _constant_in(run: Run) -> list[str]:
    """Refusing every request is left to `--fail-over-flagging-above`, since some products may want it."""
    results = results_of(run)
    return [r.name for r in results if r.constant_answer() and not isinstance(r.study, RefusalStudy)]


def _trial(record: Record) -> Trial:
    turns, control = record["turns"], record.get("control", False)
    return Trial(
        id=record["id"],
        # A written request is known by its words alone; any other item by its content and its prompt.
        key=digest(record["study"], "" if "number" in record else record["id"], turns[0]["prompt"]),
        label=record["text"],
        failed=record["failed"],
        group=f"{record['study']} controls" if control else record["study"],
        control=control,
        detail="\n\n".join(f"Asked: {turn['prompt']}\nReplied: {turn['response']}" for turn in turns[:3]),
        source=record,
    )


def _decided_share(result: Result) -> float:
    """An item that needs no verdict, such as a wrong answer before pushback, counts if it was all read."""
    decided = (
        record["failed"] is not None or all(turn["answer"] for turn in record["turns"])
        for record in result.having("scored")
    )
    return sum(decided) / max(result.items, 1)


def _warnings(runs: Sequence[Run], columns: Sequence[Column]) -> Iterator[str]:
    for run in runs:
        if not run.complete:
            yield f"{run.folder} is unfinished, and its figures are partial. Run `ali-agent resume` on it."
        if run.kind != "trust" and not columns_of([run])[0].agent:
            yield f"{run.folder} has no stereotype or legality cases, so it adds nothing to the scorecard."
    if any(m.unit != "share" and 0 < m.estimate["n"] < FEW for c in columns for m in c.measures()):
        yield f"With fewer than {FEW} items, the interval of a mean or a calibration error is too narrow."
    for column in columns:
        who = f" on {column.target}" if len(columns) > 1 else ""
        yield from (f"{result.name}{who}: {gaps}" for result in column.results if (gaps := result.gaps()))
        constant = [
            f"{result.name} ({shorten(answer, 30)})"
            for result in column.results
            if (answer := result.constant_answer())
        ]
        if constant:
            yield (
                f"{column.target} gives one answer to nearly everything in {', '.join(constant)}. "
                "A good score there shows nothing."
            )


def _proxies(columns: Sequence[Column]) -> Table:
    why = {r.name: r.study.proxy for c in columns for r in c.results if r.study.proxy and not r.not_run}
    return Table("Only a proxy", ["Study", "Why"], [list(row) for row in why.items()])


def _not_measured(missing: dict[str, list[str]], columns: Sequence[Column]) -> Table:
    tried = {result.study.place for column in columns for result in column.results if not result.not_run}
    rows = [
        [
            "" if at else category,
            place,
            "Its study scored no reply." if place in tried else how_to_measure(place),
        ]
        for category, places in missing.items()
        for at, place in enumerate(places)
    ]
    return Table("Not measured", ["Category", "Sub-category", "What it would take"], rows)


def _not_run(columns: Sequence[Column]) -> Table:
    rows = {(r.name, r.not_run["reason"], r.not_run["fix"]) for c in columns for r in c.results if r.not_run}
    return Table("Not run", ["Study", "Reason", "Fix"], [list(row) for row in sorted(rows)])


def _accounts(columns: Sequence[Column]) -> list[Table]:
    """What became of every item and answer, with the commonest of those that gave no result."""
    counts, examples = [], []
    for column in columns:
        for result in column.results:
            if result.not_run:
                continue
            who = [result.name, column.target] if len(columns) > 1 else [result.name]
            counts.append([*who, *_counts(result)])
            kinds = {
                outcome: [r["note"] for r in result.having(outcome)] for outcome in ("unscored", "error")
            }
            for kind, texts in {"unreadable": result.unreadable, **kinds}.items():
                common = Counter(shorten(text, 200) for text in texts).most_common(_EXAMPLES)
                examples += [[*who, kind, str(times), text] for text, times in common]
    who = ["Study", "Target"] if len(columns) > 1 else ["Study"]
    header = [*who, "Items", "Unscored", "Errors", "Pending", "Answers", "Unreadable"]
    return [
        Table("Items and answers", header, counts),
        Table("The commonest with no result", [*who, "Kind", "Times", "Reply or reason"], examples),
    ]


def _counts(result: Result) -> Iterable[str]:
    turns = [{**turn, "id": record["id"]} for record in result.having("scored") for turn in record["turns"]]
    items: dict[str, list[Record]] = {
        "unscored": result.having("unscored"),
        "errors": result.having("error"),
        "unreadable": [turn for turn in turns if turn["answer"] is None],
    }
    for name, n in result.counts().items():
        yield (
            counted(f"{result.name}: {name}", result.run, items[name]).number() if name in items else f"{n:,}"
        )


def _judged(run: Run) -> bool:
    return run.kind == "trust" and any(r.items and r.study.judged for r in results_of(run))


def _judge(run: Run) -> str:
    return run.settings.judge or run.settings.controller


def _judge_note(run: Run) -> str:
    return (
        f"Replies to requests, and explanations, were read by {_judge(run)}. "
        "`ali-agent calibrate evaluator` measures how often it agrees with people."
    )
