"""The end of every command that makes or resumes runs: the summary, the report, the exit status."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

import click

from ali_agent.commands.kinds import view_of

if TYPE_CHECKING:
    from ali_agent.runs import Run

F = TypeVar("F")


def gate_options(command: F) -> F:
    """The gate's flags. They arrive in the command's `**flags`, which it passes on to `finish`."""
    return command


def finish(runs: "Sequence[Run]", flags: dict[str, Any], *, as_json: bool) -> NoReturn:
    summaries = [view_of(run).summary(run) for run in runs]
    click.echo(json.dumps(summaries[0] if len(runs) == 1 else {"format": 1, "runs": summaries}))
    raise SystemExit(0 if all(run.complete for run in runs) else 3)
