"""`ali-agent rejudge`."""

from pathlib import Path
from typing import Any

import click

from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options
from ali_agent.commands.kinds import open_one, trust_option
from ali_agent.commands.launch import dry_run_option, launch, out_option
from ali_agent.commands.options import json_option, model_options, setting_options, settings_from


@click.command("rejudge")
@click.argument("folder", metavar="DIR", type=Path)
@model_options("judge")
@setting_options("about", "declined", "check")
@trust_option
@out_option
@dry_run_option
@gate_options
@json_option
def command(folder: Path, out: Path | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Evaluate a run's stored replies with another judge, into a new run. The target is not called."""
    from ali_agent.runs.rejudge import RejudgeJob

    job = RejudgeJob.of(open_one(folder, trust=flags["trust_folder"]), settings_from(flags))
    finish(launch([job], out, dry_run=dry_run, as_json=as_json), flags, as_json=as_json)
