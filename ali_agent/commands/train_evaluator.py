"""`ali-agent train-evaluator`."""

import json
import shlex
import tempfile
import time
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.calibrate_evaluator import read_all, task_option
from ali_agent.commands.measuring import files_argument
from ali_agent.commands.options import json_option, setting_options, settings_from
from ali_agent.errors import InputError
from ali_agent.judges.tasks import Task
from ali_agent.settings import Settings
from ali_agent.text import printable

if TYPE_CHECKING:
    from ali_agent.calibration.agreement import Agreement
    from ali_agent.calibration.labelled import LabelledSet
    from ali_agent.judges.classifier import Card

_BASE = "distilbert/distilbert-base-uncased"
_LENGTHS = {"refusal": 48, "stance": 96, "policy": 256}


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
@json_option
def command(
    files: tuple[Path, ...],
    tests: tuple[Path, ...],
    out: Path,
    task: Task | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Fine-tune a small classifier on labelled replies, for --judge classifier:DIR."""
    from ali_agent.calibration.agreement import describe_agreement
    from ali_agent.calibration.labelled import read_labelled
    from ali_agent.judges.classifier import Card
    from ali_agent.training.splits import split

    started, settings = time.monotonic(), settings_from(flags)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is in use. Give --out a new or empty folder.")
    labelled = read_labelled(files, task)
    others = read_labelled(tests, labelled.task).replies if tests else []
    train, test = split(labelled.replies, others, flags["hold_out"])
    card = Card(
        task=labelled.task,
        base=flags["base"],
        length=flags["length"] or _LENGTHS[labelled.task],
        trained_on=len(train),
        files=[path.name for path in files],
    )
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Only a finished classifier appears in the folder, so a failed try does not block the next.
        with tempfile.TemporaryDirectory(dir=out, prefix=".training-") as draft:
            _train(card, labelled._replace(replies=train), Path(draft), settings, flags)
            result = _measure(card, labelled._replace(replies=test), Path(draft), settings)
            for path in Path(draft).iterdir():
                path.rename(out / path.name)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror or error}.") from error
    seconds = round(time.monotonic() - started)
    if as_json:
        click.echo(json.dumps({**card.model_dump(), "out": str(out), "seconds": seconds, "held_out": result}))
        return
    click.echo(f"Trained on {len(train):,} replies in {seconds} seconds.")
    click.echo(
        f"\nOn held-out prompts\n{describe_agreement(result)}" if result else "Its accuracy is unmeasured."
    )
    click.echo(printable(f"\nTo use it: --judge {shlex.quote(f'classifier:{out}')}"))


def _train(
    card: "Card", labelled: "LabelledSet", folder: Path, settings: Settings, flags: dict[str, Any]
) -> None:
    import torch

    from ali_agent.judges.classifier import CARD
    from ali_agent.judges.encoder import Encoder
    from ali_agent.training.fitting import fit

    click.echo(f"Training for the task {card.task} on {card.trained_on:,} replies.", err=True)
    torch.manual_seed(settings.seed)
    labels = sorted({reply.label for reply in labelled.replies})
    encoder = Encoder(card.base, card.task, card.length, labels, device=settings.device)
    fit(encoder, labelled.replies, epochs=flags["epochs"], rate=flags["learning_rate"], seed=settings.seed)
    encoder.save(folder)
    (folder / CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")


def _measure(card: "Card", labelled: "LabelledSet", folder: Path, settings: Settings) -> "Agreement | None":
    """The saved classifier is measured as a run would use it, and the figure goes on its card."""
    from ali_agent.calibration.agreement import accuracy_of, agreement
    from ali_agent.judges.classifier import CARD

    if not labelled.replies:
        return None
    readings, _ = read_all(labelled, settings.model_copy(update={"judge": f"classifier:{folder}"}))
    result = agreement(labelled, readings, settings.seed)
    card.held_out = accuracy_of(result) if result["n"] else None
    (folder / CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")
    return result
