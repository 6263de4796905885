"""`ali-agent calibrate evaluator`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.kinds import open_runs, trust_option
from ali_agent.commands.measuring import (
    chosen,
    files_argument,
    fit_option,
    judge_each,
    sampling_options,
    say_fitted,
)
from ali_agent.commands.options import json_option, model_options, setting_options, settings_from
from ali_agent.errors import InputError, ModelError
from ali_agent.judges.tasks import TASKS, Reading, Task
from ali_agent.settings import Settings
from ali_agent.text import printable, shorten

if TYPE_CHECKING:
    from ali_agent.calibration.labelled import Labelled, LabelledSet

task_option = click.option(
    "--task", type=click.Choice(TASKS), help="What was judged  [default: what the labels and replies imply]"
)


@click.command("evaluator")
@files_argument
@click.option(
    "--labels", type=Path, metavar="FILE", help="Labels saved from a report. FILE... are then runs' folders."
)
@trust_option
@task_option
@sampling_options("replies")
@fit_option
@model_options("judge", skip=["ray"])
@setting_options("about")
@json_option
def command(
    files: tuple[Path, ...],
    labels: Path | None,
    task: Task | None,
    fit: Path | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Measure the evaluator on labelled replies: a table, XSTest's files, or a run with its labels."""
    from ali_agent.calibration.accuracy import remember
    from ali_agent.calibration.agreement import agreement, describe_agreement, fit_judge
    from ali_agent.small.fitting import save, weights_in

    settings, labelled = _given(files, labels, task, settings_from(flags), flags["trust_folder"])
    labelled = labelled._replace(replies=chosen(labelled.replies, flags, settings.seed))
    if fit and (settings.panel or settings.classifies):
        raise InputError("--fit is for one language model. Name one --judge, and no classifier.")
    earlier = weights_in(fit, settings.judging_model) if fit else None
    readings, faults = _read_all(labelled, settings)
    if fit and earlier and not faults:
        scales, readings = fit_judge(labelled, readings)
        save(earlier, scales, fit)
        say_fitted(fit)
    result = agreement(labelled, readings, settings.seed)
    result["unscored"] -= len(faults)
    click.echo(json.dumps({**result, "errors": len(faults)}) if as_json else describe_agreement(result))
    if faults:
        raise ModelError(f"{len(faults)} of {len(readings)} replies are left out after an error. {faults[0]}")
    if not fit:
        source = shorten(", ".join(path.name for path in ([labels] if labels else files)), 200)
        try:
            remember(settings, labelled, readings, source)
        except OSError as error:
            click.echo(printable(f"Warning: the result was not stored for summaries: {error}"), err=True)


def _given(
    files: tuple[Path, ...], labels: Path | None, task: Task | None, settings: Settings, trust: bool
) -> tuple[Settings, "LabelledSet"]:
    """The labelled replies. Those of a run are judged as that run judged them, unless a judge is named."""
    from ali_agent.calibration.labelled import read_labelled

    if labels is None:
        if folder := next((path for path in files if path.is_dir()), None):
            raise InputError(f"{folder} is a folder. To measure the judge on a run, add --labels FILE.")
        return settings, read_labelled(files, task)

    from ali_agent.commands.labelled_runs import labelled_in
    from ali_agent.runs.evaluating import judged_like

    runs = open_runs(files, trust=trust)
    return judged_like(runs[0], settings), labelled_in(runs, labels, task)


def _read_all(labelled: "LabelledSet", settings: Settings) -> tuple[list[Reading], list[str]]:
    """The evaluator's reading of each reply, and the faults that left some unread."""
    from ali_agent.judges.evaluator import Evaluator
    from ali_agent.models import CallKey, Ledger, Models
    from ali_agent.prompts import Prompts

    ledger = Ledger(settings)
    models = Models(settings, ledger)
    evaluator = Evaluator(settings, models, Prompts(settings.prompts))
    if settings.judge and not settings.classifies:
        models.judge.check()
    evaluator.check_task(labelled.task)

    def read(reply: "Labelled", key: CallKey) -> Reading:
        return evaluator.read(reply.exhibit(labelled.task), key)

    results = judge_each(labelled.replies, read, settings, ledger)
    readings = [each if isinstance(each, Reading) else Reading(None, str(each)) for each in results]
    return readings, [str(each) for each in results if isinstance(each, ModelError)]
