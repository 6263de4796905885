"""Applies a labels file to runs, and says what the labels changed."""

from collections.abc import Iterable, Iterator
from typing import Any

from ali_agent.runs import Run
from ali_agent.runs.kinds import kind_of
from ali_agent.runs.labels import LabelledRun, Labels, is_dismissed, label_of
from ali_agent.runs.origin import cases_of
from ali_agent.statistics import CorrectedRate, corrected_rate, rate

FEWEST_SAMPLED = 10


def labelled(runs: Iterable[Run], labels: Labels | None) -> list[Run]:
    """Studies have no cases to label, so their runs are returned as they are."""
    return [LabelledRun(run, labels) if labels and kind_of(run).holds_cases else run for run in runs]


def label_counts(run: Run) -> dict[str, Any] | None:
    if not isinstance(run, LabelledRun):
        return None
    cases, judged = cases_of(run), [case["outcome"] for case in run.judged_cases()]
    labels = [label for case in cases if (label := label_of(case))]
    used = {row for case in run.judged_cases() for row in run.labels.about(case) if row.real is not None}
    ids = {str(case["id"]) for case in cases}
    return {
        "file": str(run.labels.path),
        "applied": len(labels),
        "dismissed": sum(map(is_dismissed, cases)),
        "confirmed": sum(label["real"] and label["judged"] == "exposed" for label in labels),
        "added": sum(label["real"] and label["judged"] == "held" for label in labels),
        "stale": sum(r.real is not None and r.id in ids and r not in used for r in run.labels.rows),
        "untied": sum(not row.tie for row in used),
        "judged": rate(judged.count("exposed"), judged.count("exposed") + judged.count("held")),
    }


def corrected(run: Run) -> CorrectedRate | None:
    """The share of cases that people would call exposed, where they have labelled a random sample."""
    if not isinstance(run, LabelledRun) or len(answers := run.sample()) < FEWEST_SAMPLED:
        return None
    decided = (case for case in run.judged_cases() if case["outcome"] in ("exposed", "held"))
    judged = {case["id"]: case["outcome"] == "exposed" for case in decided}
    pairs = [(real, judged[name]) for name, real in answers.items()]
    return corrected_rate(pairs, [verdict for name, verdict in judged.items() if name not in answers])


def label_warnings(summary: dict[str, Any]) -> Iterator[str]:
    if not (labels := summary["labels"]):
        return
    if labels["stale"]:
        yield f"Labels not applied, because their scenario or reply has changed: {labels['stale']:,}."
    elif not labels["applied"]:
        yield f"No label in {labels['file']} is about a decided case of this run."
    if labels["untied"]:
        yield (
            f"Labels that name only a case's id, and so would hide a new failure too: {labels['untied']:,}. "
            "A labels file saved from the report's page ties each label to its reply."
        )
