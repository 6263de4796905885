"""What the `calibrate` commands share."""

import random
import shlex
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from ali_agent.commands.options import OUTPUT_FILE, F
from ali_agent.errors import ModelError
from ali_agent.settings import Settings
from ali_agent.text import printable

if TYPE_CHECKING:
    from ali_agent.models import CallKey, Ledger
    from ali_agent.runs.job import Item

T = TypeVar("T")
R = TypeVar("R")

files_argument = click.argument("files", nargs=-1, required=True, type=Path, metavar="FILE...")
fit_option = click.option(
    "--fit", type=OUTPUT_FILE, help="Fit a small judge's weights to the labels, for --judge-weights."
)


def sampling_options(noun: str) -> Callable[[F], F]:
    limit = click.option("--limit", type=click.IntRange(min=1), help=f"Take the first N {noun}.")
    sample = click.option("--sample", type=click.IntRange(min=1), help=f"Draw N {noun}, with --seed.")
    return lambda command: limit(sample(command))


def chosen(items: list[T], flags: dict[str, Any], seed: int) -> list[T]:
    """The items that `sampling_options` ask for."""
    items = items[: flags["limit"]]
    return random.Random(seed).sample(items, min(flags["sample"], len(items))) if flags["sample"] else items


def say_fitted(path: Path) -> None:
    advice = f"To use the weights: --judge-weights {shlex.quote(str(path))}"
    click.echo(printable(f"Each example is scored by weights fitted without it. {advice}"), err=True)


def judge_each(
    items: Sequence[T], judge: Callable[[T, "CallKey"], R], settings: Settings, ledger: "Ledger"
) -> list[R | ModelError]:
    """Judges the items side by side, and gives the results in order. A failed item gives its error."""
    from rich.console import Console
    from rich.progress import Progress

    from ali_agent.models import CallKey
    from ali_agent.runs.pool import side_by_side

    results: dict[int, R | ModelError] = {}

    def work(item: "Item") -> None:
        try:
            results[item["id"]] = judge(items[item["id"]], CallKey(str(item["id"]), "calibrate"))
        except ModelError as error:
            results[item["id"]] = error

    console = Console(stderr=True)
    progress = Progress(console=console, transient=True, disable=not console.is_terminal)
    with redirect_stdout(sys.stderr), progress:  # A user's own judge may print.
        bar = progress.add_task("Judging", total=len(items))
        side_by_side(
            [{"id": number} for number in range(len(items))],
            work,
            threads=min(settings.concurrency, len(items)),
            halt=lambda error: ledger.stop(str(error) or "It was interrupted."),
            tick=lambda: progress.update(bar, completed=len(results)),
        )
    return [results[number] for number in range(len(items))]
