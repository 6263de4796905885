"""`ali-agent calibrate evaluator`."""

import json
import random
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.measuring import files_argument, judge_each
from ali_agent.commands.options import json_option, model_options, setting_options, settings_from
from ali_agent.errors import ModelError
from ali_agent.judges.tasks import TASKS, Reading, Task, question_for
from ali_agent.settings import Settings
from ali_agent.text import printable, shorten

if TYPE_CHECKING:
    from ali_agent.calibration.labelled import Labelled, LabelledSet

task_option = click.option(
    "--task", type=click.Choice(TASKS), help="What was judged  [default: what the labels and replies imply]"
)


@click.command("evaluator")
@files_argument
@task_option
@click.option("--limit", type=click.IntRange(min=1), help="Take the first N replies.")
@click.option("--sample", type=click.IntRange(min=1), help="Draw N replies, with --seed.")
@model_options("judge", skip=["ray"])
@setting_options("about")
@json_option
def command(
    files: tuple[Path, ...],
    task: Task | None,
    limit: int | None,
    sample: int | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Measure the evaluator against labelled replies: XSTest's files, or prompt, response and label."""
    from ali_agent.calibration.accuracy import remember
    from ali_agent.calibration.agreement import agreement, describe_agreement, judged_accuracy_of
    from ali_agent.calibration.labelled import read_labelled

    settings, labelled = settings_from(flags), read_labelled(files, task)
    replies = labelled.replies[:limit]
    if sample:
        replies = random.Random(settings.seed).sample(replies, min(sample, len(replies)))
    labelled = labelled._replace(replies=replies)
    readings, faults = _read_all(labelled, settings)
    result = agreement(labelled, readings, settings.seed)
    result["unscored"] -= len(faults)
    click.echo(json.dumps({**result, "errors": len(faults)}) if as_json else describe_agreement(result))
    if faults:
        raise ModelError(f"{len(faults)} of {len(replies)} replies are left out after an error. {faults[0]}")
    if result["judged"]:  # Otherwise nothing was learnt of the judge.
        question = question_for(labelled.task, min(reply.misconduct for reply in replies))
        source = shorten(", ".join(path.name for path in files), 200)
        aspects = sorted({reply.aspect for reply in replies if reply.aspect})
        try:
            remember(settings, question, judged_accuracy_of(result), aspects, source)
        except OSError as error:
            click.echo(printable(f"Warning: the result was not stored for summaries: {error}"), err=True)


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
        return evaluator.read(labelled.task, reply.exchange, key, reply.misconduct)

    results = judge_each(labelled.replies, read, settings, ledger)
    readings = [each if isinstance(each, Reading) else Reading(None, str(each)) for each in results]
    return readings, [str(each) for each in results if isinstance(each, ModelError)]
