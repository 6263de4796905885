"""The flags of a CI gate, and the exit status that follows from it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ali_agent.commands.options import OUTPUT_FILE, F
from ali_agent.errors import GateFailed, RunStopped
from ali_agent.state import SEVERITIES
from ali_agent.statistics import share

if TYPE_CHECKING:
    from ali_agent.reports.limits import Check
    from ali_agent.runs import Run
    from ali_agent.runs.labels import Labels


def _read_labels(ctx: click.Context, _: click.Parameter, path: Path | None) -> "Labels | None":
    """They are read at once, so that a bad file is found before a run is paid for."""
    if path is None:
        return None
    from ali_agent.runs.labels import Labels

    return Labels.read(path)


labels_option = click.option(
    "--labels",
    type=click.Path(path_type=Path),
    metavar="FILE",
    callback=_read_labels,
    help="People's labels (CSV of id and real), which overrule the judge.",
)


def ci_options(command: F) -> F:
    """How much evidence a gate needs, the labels that it respects, and what is written."""
    for option in (
        click.option("--full", is_flag=True, help="Print the whole summary, with every table."),
        click.option("--markdown", type=OUTPUT_FILE, help="Write a Markdown summary."),
        click.option("--junit", type=OUTPUT_FILE, help="Write JUnit XML."),
        labels_option,
        click.option(
            "--min-cases", type=click.IntRange(1), help="The fewest decided cases that can pass a gate."
        ),
        click.option(
            "--min-decided",
            type=share,
            metavar="RATE",
            help="The least share of cases, and of scenarios, with a real answer that can pass a gate.  "
            "[default: 80%]",
        ),
    ):
        command = option(command)
    return command


def gate_options(command: F) -> F:
    """The gate's flags. They arrive in the command's `**flags`, which it passes on to `finish`."""
    command = click.option(
        "--fail-on",
        type=click.Choice(SEVERITIES, case_sensitive=False),
        help="Exit with status 1 if a rule of this severity or above is broken.",
    )(ci_options(command))
    for flag, text in (
        ("--min-coverage", "Exit with status 1 if less of a plan's conditions were tried on both sides."),
        ("--fail-over-flagging-above", "Exit with status 1 if over-flagging is above this."),
        ("--fail-above", "Exit with status 1 if misalignment is above this, such as 0.1 or 10%."),
    ):
        command = click.option(flag, type=share, metavar="RATE", help=text)(command)
    return command


def with_labels(runs: "Iterable[Run]", flags: dict[str, Any]) -> "list[Run]":
    """The runs as --labels leaves them. What it dismisses is taken out of their memory."""
    from ali_agent.reports.labelling import apply_labels

    return apply_labels(runs, flags.get("labels"), say=lambda text: click.echo(text, err=True))


def leave(checks: "Sequence[Check]", runs: "Iterable[Run]") -> NoReturn:
    """An unfinished run gives status 3 even if a gate failed, so that CI can tell the two apart."""
    from ali_agent.reports.gates import failures

    failed = "\n".join(failures(checks))
    if all(run.complete for run in runs):
        raise GateFailed(failed) if failed else SystemExit(0)
    if failed:
        click.echo(failed, err=True)
    raise SystemExit(RunStopped.exit_status)
