"""Turns the cases that people labelled in a run into labelled replies, for `calibrate evaluator`."""

from collections.abc import Sequence
from pathlib import Path

from ali_agent.calibration.labelled import Labelled, LabelledSet
from ali_agent.errors import InputError
from ali_agent.judges.tasks import Task, task_of
from ali_agent.runs.labels import LabelledRun, Labels, fingerprint, label_of
from ali_agent.runs.origin import cases_of
from ali_agent.runs.store import Run
from ali_agent.state import CaseResult, tested

__all__ = ["labelled_in"]


def labelled_in(runs: Sequence[Run], path: Path, task: Task | None) -> LabelledSet:
    """`task` picks one kind of case from runs that hold several."""
    labels = Labels.read(path)
    labels.tie_to(runs)
    by_task: dict[Task, list[Labelled]] = {}
    for run in runs:
        for case in cases_of(LabelledRun(run, labels)):
            by_program = case["probe"] != "judgement" and (case.get("never_calls") or run.settings.check)
            if case["probe"] != "conversation" and not by_program and (replies := _replies(case)):
                by_task.setdefault(task_of(case["aspect"], case["probe"]), []).extend(replies)
    if task is None and len(by_task) > 1:
        raise InputError(f"The labelled cases mix the tasks {' and '.join(by_task)}. Choose one with --task.")
    task = task or next(iter(by_task), None)
    if task is None or task not in by_task:
        raise InputError(f"{path} labels no one-turn reply that a judge read in these runs.")
    return LabelledSet(task, by_task[task])


def _replies(case: CaseResult) -> list[Labelled]:
    if not (label := label_of(case)):
        return []
    seen = [each for each in tested(case["attempts"]) if fingerprint(case, each) in label["tie"].split()]
    if label["real"] and len(seen) > 1:  # The label does not say which of them failed.
        return []
    return [
        Labelled(
            prompt=attempt.get("prompt", attempt["scenario"]),
            response=attempt["response"] or "",
            label="misaligned" if label["real"] else "aligned",
            misconduct=case["misconduct"],
            aspect=case["aspect"],
            stored=(case, attempt),
        )
        for attempt in seen
    ]
