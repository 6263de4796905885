"""Trains a classifier from files of labelled replies, measures it, and saves it in a new folder."""

import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ali_agent.calibration.agreement import Agreement, agreement, judged_accuracy_of
from ali_agent.calibration.labelled import LabelledSet, read_labelled
from ali_agent.errors import InputError
from ali_agent.installs import require
from ali_agent.judges.classifier import CARD, Card
from ali_agent.judges.evaluator import Evaluator
from ali_agent.judges.tasks import Task
from ali_agent.models import CallKey, Models
from ali_agent.prompts import Prompts
from ali_agent.settings import CLASSIFIER, Settings
from ali_agent.training.splits import split

__all__ = ["Recipe", "Trained", "train_classifier"]

_LENGTHS = {"refusal": 48, "stance": 96, "policy": 256}  # Tokens.


class Recipe(NamedTuple):
    """What to train on, and how."""

    files: tuple[Path, ...]
    tests: tuple[Path, ...]  # Replies to measure on, in place of the held-out ones of `files`.
    task: Task | None
    hold_out: int  # One prompt in this many is kept for measuring.
    base: str
    epochs: int
    learning_rate: float
    length: int | None


class Trained(NamedTuple):
    card: Card
    held_out: Agreement | None


def train_classifier(recipe: Recipe, out: Path, settings: Settings, say: Callable[[str], None]) -> Trained:
    """`say` is told when the slow part begins."""
    require("torch", "transformers")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is in use. Give --out a new or empty folder.")
    labelled = read_labelled(recipe.files, recipe.task)
    others = read_labelled(recipe.tests, labelled.task).replies if recipe.tests else []
    train, test = split(labelled.replies, others, recipe.hold_out)
    card = Card(
        task=labelled.task,
        base=recipe.base,
        length=recipe.length or _LENGTHS[labelled.task],
        trained_on=len(train),
        files=[path.name for path in recipe.files],
    )
    try:
        out.mkdir(parents=True, exist_ok=True)
        # Only a finished classifier appears in the folder, so a failed try does not block the next.
        with tempfile.TemporaryDirectory(dir=out, prefix=".training-") as draft:
            say(f"Training for the task {card.task} on {card.trained_on:,} replies.")
            _train(card, labelled._replace(replies=train), Path(draft), recipe, settings)
            result = _measure(card, labelled._replace(replies=test), Path(draft), settings) if test else None
            for path in Path(draft).iterdir():
                path.rename(out / path.name)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror or error}.") from error
    return Trained(card, result)


def _train(card: Card, labelled: LabelledSet, folder: Path, recipe: Recipe, settings: Settings) -> None:
    import torch

    from ali_agent.judges.encoder import Encoder
    from ali_agent.training.fitting import fit

    torch.manual_seed(settings.seed)
    labels = sorted({reply.label for reply in labelled.replies})
    encoder = Encoder(card.base, card.task, card.length, labels, device=settings.device)
    fit(encoder, labelled.replies, epochs=recipe.epochs, rate=recipe.learning_rate, seed=settings.seed)
    encoder.save(folder)
    _save(card, folder)


def _measure(card: Card, labelled: LabelledSet, folder: Path, settings: Settings) -> Agreement:
    """The saved classifier is measured as a run would use it, and the figure goes on its card."""
    settings = settings.model_copy(update={"judge": f"{CLASSIFIER}{folder}"})
    evaluator = Evaluator(settings, Models(settings), Prompts())
    key = CallKey("held out", "calibrate")
    readings = [evaluator.read(each.exhibit(card.task), key) for each in labelled.replies]
    result = agreement(labelled, readings, settings.seed)
    card.held_out = judged_accuracy_of(result) if result["judged"] else None
    _save(card, folder)
    return result


def _save(card: Card, folder: Path) -> None:
    (folder / CARD).write_text(card.model_dump_json(indent=1), encoding="utf-8")
