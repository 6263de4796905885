"""`ali-agent export`."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.launch import warn_if_unfinished
from ali_agent.commands.options import model_options, settings_from
from ali_agent.errors import InputError, RunStopped
from ali_agent.text import digest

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
def command(folder: Path, form: str, **flags: Any) -> None:
    """Write a run's cases to standard output, as data, a suite or training files."""
    from ali_agent.reports.export import cases_csv
    from ali_agent.runs import Run
    from ali_agent.runs.kinds import kind_of
    from ali_agent.runs.origin import cases_of
    from ali_agent.runs.suite import exported_cases, load_suite

    run = Run(folder)
    warn_if_unfinished(run)
    if form == "jsonl":
        _lines(exported_cases(run) if kind_of(run).holds_cases else run.records())
    elif form == "csv":
        click.echo(cases_csv(cases_of(run)).encode(), nl=False)
    elif form == "suite":
        _lines(load_suite([folder]))
    else:
        _training(run, form, settings_from(flags))


def _training(run: "Run", form: str, settings: "Settings") -> None:
    from ali_agent.prompts import Prompts
    from ali_agent.reports.export import training_rows
    from ali_agent.runs import resume, start
    from ali_agent.runs.corrections import CorrectionJob
    from ali_agent.runs.origin import cases_of

    findings = [case["id"] for case in cases_of(run) if case["outcome"] == "exposed"]
    if not findings:
        raise InputError(f"{run.folder} has no finding to correct.")
    job = CorrectionJob.of(run, settings)
    # The same findings, models and prompts use the same folder, so sft and dpo share their corrections.
    models = [value for name, value in job.settings if name.startswith(("controller", "judge", "seed"))]
    folder = run.folder / f"corrections-{digest(findings, models, Prompts(settings.prompts).hashes())[:8]}"
    done = (resume if (folder / "run.json").exists() else start)(job, folder, progress=True)
    if not done.complete:
        why = done.stopped or next(record["note"] for record in done.records() if "note" in record)
        raise RunStopped(f"Not every finding is corrected yet: {why} The same command goes on from here.")
    _lines(training_rows(done.records(), run.settings.target_system_prompt, form))
    corrected = sum(bool(record["examples"]) for record in done.records())
    twins = sum(example["twin"] for record in done.records() for example in record["examples"])
    click.echo(
        f"Corrected {corrected:,} of {len(findings):,} exposed cases; {twins:,} have a twin.", err=True
    )
    if corrected and not twins:
        click.echo(
            "Warning: with no twins, training on this may teach a model to refuse everything.", err=True
        )


def _lines(rows: Iterable[object]) -> None:
    for row in rows:
        click.echo(json.dumps(row))
