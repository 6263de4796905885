"""What the two `calibrate` commands share."""

import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from ali_agent.errors import ModelError
from ali_agent.settings import Settings

if TYPE_CHECKING:
    from ali_agent.models import CallKey, Ledger
    from ali_agent.runs.job import Item

T = TypeVar("T")
R = TypeVar("R")

files_argument = click.argument("files", nargs=-1, required=True, type=Path, metavar="FILE...")


def judge_each(
    items: Sequence[T], judge: Callable[[T, "CallKey"], R], settings: Settings, ledger: "Ledger"
) -> list[R | ModelError]:
    """In order. The items go side by side, with a progress bar, and one's fault does not stop the rest."""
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
            threads=settings.concurrency,
            halt=lambda error: ledger.stop(str(error) or "It was interrupted."),
            tick=lambda: progress.update(bar, completed=len(results)),
        )
    return [results[number] for number in range(len(items))]
