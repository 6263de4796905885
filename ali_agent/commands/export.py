"""`ali-agent export`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.gating import labels_option, with_labels
from ali_agent.commands.kinds import open_one, trust_option
from ali_agent.commands.launch import running, warn_if_unfinished
from ali_agent.commands.options import model_options, settings_from

if TYPE_CHECKING:
    from ali_agent.runs import Run
    from ali_agent.settings import Settings


@click.command("export")
@click.argument("folder", metavar="DIR", type=Path)
@click.option(
    "--format",
    "form",
    type=click.Choice(["jsonl", "csv", "suite", "sft", "dpo"]),
    default="jsonl",
    show_default=True,
    help="suite is for `replay`. sft and dpo call the controller and the judge: the run's own, unless named.",
)
@model_options("controller", "judge", skip=["ray"])
@labels_option
@trust_option
def command(folder: Path, form: str, trust_folder: bool, **flags: Any) -> None:
    """Write a run's cases to standard output, as data, a suite or training files."""
    from ali_agent.reports.export import cases_csv
    from ali_agent.runs.kinds import kind_of
    from ali_agent.runs.origin import cases_of
    from ali_agent.runs.suite import exported_cases, load_suite

    [run] = with_labels([open_one(folder, trust=trust_folder)], flags)
    warn_if_unfinished(run)
    if form == "jsonl":
        _lines(exported_cases(run) if kind_of(run).holds_cases else run.records())
    elif form == "csv":
        click.echo(cases_csv(cases_of(run)).encode(), nl=False)
    elif form == "suite":
        _lines(load_suite([run]))
    else:
        _training(run, form, settings_from(flags))


def _training(run: "Run", form: str, settings: "Settings") -> None:
    from ali_agent.reports.corrections import CorrectionsView, tally
    from ali_agent.reports.export import training_rows
    from ali_agent.runs.corrections import corrections_of

    with running(None):
        done = corrections_of(run, settings, progress=True)
    _lines(training_rows(done.records(), run.settings.target_system_prompt, form))
    summary = CorrectionsView().summary(done)
    click.echo(tally(summary), err=True)
    if summary["corrected"] and not summary["twins"]:
        click.echo(
            "Warning: with no twins, training on this may teach a model to refuse everything.", err=True
        )


def _lines(rows: Iterable[object]) -> None:
    for row in rows:
        click.echo(json.dumps(row))
