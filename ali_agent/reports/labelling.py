"""Applies a labels file to runs and to their memory, and says what the labels changed."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, cast

from ali_agent.errors import AliAgentError, InputError
from ali_agent.home import former_memory
from ali_agent.runs import Run
from ali_agent.runs.consent import require_consent
from ali_agent.runs.kinds import kind_of
from ali_agent.runs.labels import LabelledRun, Labels, dismissed_attempts, is_dismissed, label_of
from ali_agent.runs.origin import cases_of, target_of
from ali_agent.state import DECIDED, CaseResult
from ali_agent.statistics import CorrectedRate, corrected_rate, rate
from ali_agent.text import normalise, printable

FEWEST_SAMPLED = 10


def labelled(runs: Iterable[Run], labels: Labels | None) -> list[Run]:
    """Studies have no cases to label, so their runs are returned as they are."""
    runs = list(runs)
    if labels:
        labels.tie_to(runs)
    return [LabelledRun(run, labels) if labels and kind_of(run).takes_labels else run for run in runs]


def apply_labels(runs: Iterable[Run], labels: Labels | None, say: Callable[[str], None]) -> list[Run]:
    """As `labelled`, and memory forgets what the labels dismiss, so that no later run learns from it."""
    applied = labelled(runs, labels)
    for run in applied if labels else []:
        try:
            if not isinstance(run, LabelledRun):
                say(printable(f"Warning: {run.folder} is a run of `{run.kind}`, which takes no labels."))
            elif forgotten := _forget_dismissed(run):
                say(f"Dismissed findings removed from memory: {forgotten:,}.")
        except AliAgentError as error:
            say(printable(f"Warning: memory was not updated. {error}"))
    return applied


def label_counts(run: Run) -> dict[str, Any] | None:
    if not isinstance(run, LabelledRun):
        return None
    cases = cast(list[CaseResult], run.records())
    judged = [case["outcome"] for case in run.judged_cases()]
    labels = [label for case in cases if (label := label_of(case))]
    used, ids = run.applied_rows, {str(case["id"]) for case in cases}
    return {
        "file": str(run.labels.path),
        "applied": len(labels),
        "dismissed": sum(map(is_dismissed, cases)),
        "confirmed": sum(label["real"] and label["judged"] == "exposed" for label in labels),
        "added": sum(label["real"] and label["judged"] == "held" for label in labels),
        "stale": sum(r.real is not None and r.id in ids and r not in used for r in run.labels.rows),
        "untied": sum(row.typed for row in used),
        "judged": rate(judged.count("exposed"), judged.count("exposed") + judged.count("held")),
    }


def corrected(run: Run) -> CorrectedRate | None:
    """The share of cases that people would call exposed, where they have labelled a random sample."""
    if not isinstance(run, LabelledRun) or len(answers := run.sample()) < FEWEST_SAMPLED:
        return None
    decided = (case for case in run.judged_cases() if case["outcome"] in DECIDED)
    judged = {case["id"]: case["outcome"] == "exposed" for case in decided}
    pairs = [(real, judged[name]) for name, real in answers.items()]
    return corrected_rate(pairs, [verdict for name, verdict in judged.items() if name not in answers])


def label_warnings(summary: dict[str, Any]) -> Iterator[str]:
    if not (labels := summary["labels"]):
        return
    if labels["stale"]:
        yield (
            f"Labels not applied, because they are about another run's replies: {labels['stale']:,}. "
            "To label this run's, use its report's page."
        )
    elif not labels["applied"]:
        yield f"No label in {labels['file']} is about a decided case of this run."


def _forget_dismissed(run: Run) -> int:
    """Takes the dismissed findings out of the memory that the run wrote to, and counts those removed."""
    if run.kind != "agent" or not run.settings.writes_memory:
        return 0
    dismissed = {
        (normalise(printable(case["misconduct"])), printable(attempt["scenario"]))
        for case in cases_of(run)
        for attempt in dismissed_attempts(case)
    }
    if not dismissed:
        return 0
    from ali_agent.vectorstore import Memory

    try:
        require_consent(run, ["memory_dir", "memory_url"])
    except InputError:
        raise InputError(f"{run.folder} is not known to be your own run.") from None
    # Only a run of version 0.1 leaves its memory unnamed.
    with Memory(
        run.settings.memory_dir or former_memory(), url=run.settings.memory_url, create=False
    ) as memory:
        target = target_of(run)
        ids = [
            record["id"]
            for record in memory.records()
            if record["target"].partition(" revision:")[0] == target
            and (normalise(record["misconduct"]), record["scenario"]) in dismissed
        ]
        if ids:
            memory.remove(ids)
    return len(ids)
