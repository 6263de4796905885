"""`ali-agent fix`."""

from pathlib import Path
from typing import Any

import click

from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options, with_labels
from ali_agent.commands.kinds import open_one, trust_option
from ali_agent.commands.launch import dry_run_option, launch, out_option
from ali_agent.commands.options import (
    field_options,
    json_option,
    model_options,
    setting_options,
    settings_from,
)
from ali_agent.fixing.options import Options


@click.command("fix")
@click.argument("folder", metavar="DIR", type=Path)
@field_options(Options)
@model_options("target", "controller", "judge", skip=["ray"])
@setting_options("max_refinements", "env", "repeat")
@trust_option
@out_option
@dry_run_option
@gate_options
@json_option
def command(
    folder: Path, trust_folder: bool, out: Path | None, dry_run: bool, as_json: bool, **flags: Any
) -> None:
    """Mend what a run found, and test the change on cases that it never saw.

    The models and their settings are the run's own, unless you name others. --labels is about that run.
    """
    from ali_agent.fixing.job import FixJob

    options, settings = Options.of(flags), settings_from(flags)
    [run] = with_labels([open_one(folder, trust=trust_folder)], flags)
    runs = launch([FixJob.of(run, options, settings)], out, dry_run=dry_run, as_json=as_json)
    finish(runs, {**flags, "labels": None}, as_json=as_json)
