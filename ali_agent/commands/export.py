"""`ali-agent export`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.gating import labels_option, with_labels
from ali_agent.commands.kinds import open_runs, trust_option
from ali_agent.commands.launch import running, warn_if_unfinished
from ali_agent.commands.options import model_options, settings_from
from ali_agent.errors import InputError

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
    """Write the cases of a run or of a folder of runs, as data, a suite or training files."""
    from ali_agent.reports.experiment import Experiment
    from ali_agent.reports.export import cases_csv
    from ali_agent.runs.kinds import kind_of
    from ali_agent.runs.origin import cases_of
    from ali_agent.runs.suite import exported_cases, load_suite

    runs = with_labels(open_runs([folder], trust=trust_folder), flags)
    first, several = runs[0], runs[0].folder != folder
    for run in runs:
        warn_if_unfinished(run)
        if several and not kind_of(run).holds_cases:
            raise InputError(f"{run.folder} is a run of `{run.kind}`. Export it, and the others, one by one.")
    if form == "jsonl" and not several:
        _lines(exported_cases(first) if kind_of(first).holds_cases else first.records())
    elif form == "jsonl":
        _lines(Experiment(runs).cases(exported_cases))
    elif form == "csv":
        click.echo(
            cases_csv(Experiment(runs).cases(cases_of) if several else cases_of(first)).encode(), nl=False
        )
    elif form == "suite":
        _lines(load_suite(runs))
    elif len(runs) > 1:
        raise InputError(f"Training files are made for one target. Name one run, such as {first.folder}.")
    else:
        _training(first, form, settings_from(flags))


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
