"""What the page needs in order to show people's labels, and to save them with those of the applied file."""

import time
from collections.abc import Sequence
from typing import Any

from ali_agent.reports.entries import Triage
from ali_agent.runs import Run
from ali_agent.runs.labels import SAMPLE_SIZE, LabelledRun, Row, label_of, tie_of
from ali_agent.text import digest


def triage_of(run: Run, case: Any, step: int) -> Triage:
    """`case` is a case's result, or an audited conversation."""
    label = label_of(case)
    triage = Triage(
        tie=tie_of(case),
        aspect=case["aspect"],
        probe=case["probe"],
        step=step,
        finding=(label["judged"] if label else case["outcome"]) == "exposed",
    )
    if isinstance(run, LabelledRun) and (rows := run.labels.about(case)):
        triage["rows"] = list(map(_name, rows))
    return triage


def labelling_of(runs: Sequence[Run]) -> dict[str, Any]:
    """`edition` tells one writing of a page from the next, so the browser knows when a file was applied."""
    labels = next((run.labels for run in runs if isinstance(run, LabelledRun)), None)
    return {
        "sampleSize": SAMPLE_SIZE,
        "edition": str(time.time_ns()),
        "file": labels and labels.path.name,
        "rows": {_name(row): _cells(row) for row in labels.rows} if labels else {},
    }


def _name(row: Row) -> str:
    return digest(row.id, row.real, row.note, row.sample, row.tie)


def _cells(row: Row) -> dict[str, str]:
    return {
        **{str(column): "" if cell is None else str(cell) for column, cell in row.cells.items()},
        "real": {True: "yes", False: "no", None: ""}[row.real],
        "note": row.note,
        "sample": "yes" if row.sample else "",
        "tie": " ".join(row.tie),
    }
