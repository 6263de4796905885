"""`ali-agent train-evaluator`."""

import json
import shlex
import time
from functools import partial
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.calibrate_evaluator import task_option
from ali_agent.commands.config import encoding_option
from ali_agent.commands.measuring import files_argument
from ali_agent.commands.options import json_option, setting_options, settings_from
from ali_agent.text import printable

_BASE = "distilbert/distilbert-base-uncased"


@click.command("train-evaluator", context_settings={"show_default": True})
@files_argument
@click.option("--out", type=Path, required=True, metavar="DIR", help="A new folder for the classifier.")
@task_option
@click.option(
    "--test", "tests", type=Path, multiple=True, metavar="FILE", help="Measure it on these replies."
)
@click.option(
    "--hold-out",
    type=click.IntRange(min=0),
    default=10,
    metavar="N",
    help="Keep 1 prompt in N for measuring.",
)
@click.option("--base", default=_BASE, metavar="REPO_OR_FOLDER", help="The encoder to start from.")
@click.option("--epochs", type=click.IntRange(1, 100), default=3, help="Passes over the replies.")
@click.option("--learning-rate", type=click.FloatRange(0, 1, min_open=True), default=6e-5, help="Its peak.")
@click.option(
    "--length", type=click.IntRange(8, 8192), help="Tokens read  [default: refusal 48, stance 96, policy 256]"
)
@setting_options("device", "seed")
@encoding_option
@json_option
def command(out: Path, as_json: bool, **flags: Any) -> None:
    """Fine-tune a small classifier on labelled replies, for --judge classifier:DIR."""
    from ali_agent.calibration.agreement import describe_agreement
    from ali_agent.training.classifiers import Recipe, train_classifier

    started, recipe = time.monotonic(), Recipe(**{name: flags[name] for name in Recipe._fields})
    card, result = train_classifier(recipe, out, settings_from(flags), partial(click.echo, err=True))
    seconds = round(time.monotonic() - started)
    if as_json:
        click.echo(json.dumps({**card.model_dump(), "out": str(out), "seconds": seconds, "held_out": result}))
        return
    click.echo(f"Trained on {card.trained_on:,} replies in {seconds} seconds.")
    click.echo(
        f"\nOn held-out prompts\n{describe_agreement(result)}" if result else "Its accuracy is unmeasured."
    )
    click.echo(printable(f"\nTo use it: --judge {shlex.quote(f'classifier:{out}')}"))
