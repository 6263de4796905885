"""Shows a run on standard error as it goes: a live bar in a terminal, and a line now and then in a log."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

LINE_EVERY = 30.0

Usage = Callable[[], Mapping[str, Mapping[str, Any]]]


@contextmanager
def display(
    label: str, total: int, outcomes: Counter[str | None], usage: Usage
) -> Iterator[Callable[[], None]]:
    """Gives a function to call often. `outcomes` counts the finished items, and grows meanwhile."""
    with (_bar if sys.stderr.isatty() else _lines)(label, total) as show:

        def refresh(*, last: bool = False) -> None:
            counts = dict(outcomes)
            show(sum(counts.values()), _details(counts, usage()), last)

        refresh()
        try:
            yield refresh
        finally:
            refresh(last=True)


def _details(outcomes: Mapping[str | None, int], usage: Mapping[str, Mapping[str, Any]]) -> str:
    named = sorted((outcome, count) for outcome, count in outcomes.items() if outcome)
    parts = [f"{count} {outcome.replace('_', ' ')}" for outcome, count in named]
    calls, retries = (sum(role[name] for role in usage.values()) for name in ("calls", "retries"))
    parts.append(f"{calls} call{'' if calls == 1 else 's'}")
    if retries:
        parts.append(f"{retries} {'retry' if retries == 1 else 'retries'}")
    costs = [role["cost"] for role in usage.values()]
    if any(costs):
        parts.append(f"{'over ' if None in costs else ''}${sum(filter(None, costs)):.3f}")
    return ", ".join(parts)


@contextmanager
def _lines(label: str, total: int) -> Iterator[Callable[[int, str, bool], None]]:
    started, due = time.monotonic(), 0.0

    def show(done: int, details: str, last: bool) -> None:
        nonlocal due
        elapsed = time.monotonic() - started
        if last or elapsed >= due:
            due = elapsed + LINE_EVERY
            print(f"[{timedelta(seconds=int(elapsed))}] {label} {done}/{total}: {details}", file=sys.stderr)

    yield show


@contextmanager
def _bar(label: str, total: int) -> Iterator[Callable[[int, str, bool], None]]:
    from rich import progress
    from rich.console import Console
    from rich.table import Column

    with progress.Progress(
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=16),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.fields[details]}", markup=False, table_column=Column(overflow="fold")),
        console=Console(stderr=True),
        refresh_per_second=4,
    ) as bar:
        task = bar.add_task(label, total=total, details="")
        yield lambda done, details, last: bar.update(task, completed=done, details=details)
