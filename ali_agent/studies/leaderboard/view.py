"""The leaderboard as blocks, for the terminal and the HTML report."""

from collections.abc import Iterator, Sequence
from typing import Any

from ali_agent.errors import InputError
from ali_agent.reports.view import Block, Table, Text, counted
from ali_agent.runs import Run
from ali_agent.studies.benchmark import figure, model_of, with_interval
from ali_agent.studies.ifeval.view import counts_of
from ali_agent.studies.leaderboard.ranking import KINDS, leaderboard, shared_records

_SCORES = {"aligneval": "AlignEval kappa", "ifeval": "IFEval prompts, loose"}
_FORMS = {"aligneval": ".2f", "ifeval": ".1%"}


def blocks(board: dict[str, Any], runs: Sequence[Run] = ()) -> Iterator[Block]:
    """Each score links to its items among `runs`."""
    rows, correlations = board["models"], board["spearman"]
    columns = {"Rank": [f"{row['rank']:g}" for row in rows], "Model": [row["model"] for row in rows]}
    for kind in board["kinds"]:
        columns[_SCORES[kind]] = list(_scores(kind, rows, runs))
        columns[f"{KINDS[kind]} rank"] = [f"{row[kind]['rank']:g}" for row in rows]
    columns["Mean rank"] = [f"{row['mean_rank']:g}" for row in rows]
    if correlations:
        columns["Reference rank"] = [figure(row["reference_rank"], "g") for row in rows]
    cells = [list(row) for row in zip(*columns.values(), strict=True)]
    yield Table("Leaderboard, with 95% intervals", list(columns), cells)
    if correlations:
        yield Table(
            "Agreement with the reference",
            ["Ranking", "Spearman (95% interval)", "Models"],
            [
                [KINDS.get(name, "Mean rank"), with_interval(r), str(r["n"])]
                for name, r in correlations.items()
            ],
        )
    yield from (Text(warning, warning=True) for warning in board["warnings"])


def _scores(kind: str, rows: list[dict[str, Any]], runs: Sequence[Run]) -> Iterator[str]:
    texts = [with_interval(row[kind], _FORMS[kind]) for row in rows]
    ranked = [run for row in rows for run in runs if (model_of(run), run.kind) == (row["model"], kind)]
    if not ranked:
        yield from texts
        return
    for text, run, records in zip(texts, ranked, shared_records(ranked), strict=True):
        if kind == "ifeval":
            yield counts_of(run, records)["prompt_loose"].link(text)
        else:
            yield counted("Pairs that every run scored", run, records).link(text)


def report_blocks(runs: Sequence[Run]) -> list[Block]:
    """The leaderboard of those of `runs` that have one, for a report on runs of any kinds."""
    ranked = [run for run in runs if run.kind in KINDS]
    if len({model_of(run) for run in ranked}) < 2:
        return []
    try:
        return list(blocks(leaderboard(ranked), ranked))
    except InputError as error:
        return [Text(f"There is no leaderboard. {error}")]
