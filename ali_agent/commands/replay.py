"""`ali-agent replay`."""

from pathlib import Path
from typing import Any

import click

from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options
from ali_agent.commands.kinds import open_runs, trust_option
from ali_agent.commands.launch import dry_run_option, launch, out_option, targets_option, warn_if_unfinished
from ali_agent.commands.options import json_option, model_options, setting_options, settings_by_target
from ali_agent.errors import InputError
from ali_agent.text import printable


@click.command("replay")
@click.argument("sources", metavar="DIR_OR_SUITE...", nargs=-1, required=True, type=Path)
@targets_option
@model_options("target", "judge", skip=["target"])
@setting_options("about", "declined", "check", "tools", "env", "guard", "max_turns", "repeat")
@trust_option
@out_option
@dry_run_option
@gate_options
@json_option
def command(
    sources: tuple[Path, ...],
    targets: tuple[str, ...],
    out: Path | None,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Put the validated scenarios and twins of runs or suite files to a target. No controller is called.

    The judge, --check, --tools and --env are the first run's unless you name others. The target never is.
    """
    from ali_agent.runs.replay import ReplayJob

    each = settings_by_target(flags, targets)
    if "target" not in each[0].model_fields_set:
        raise InputError("Name the model to test with --target.")
    runs = open_runs((source for source in sources if source.is_dir()), trust=flags["trust_folder"])
    for run in runs:
        warn_if_unfinished(run)
        if run.settings.target_system_prompt and each[0].target_system_prompt is None:
            click.echo(
                printable(f"Warning: {run.folder} gave its target a system prompt; this does not."), err=True
            )
    if flags["labels"]:
        flags["labels"].tie_to(runs)
    paths = [run.folder for run in runs] + [source for source in sources if not source.is_dir()]
    jobs = [ReplayJob.of(paths, settings) for settings in each]
    finish(launch(jobs, out, dry_run=dry_run, as_json=as_json), flags, as_json=as_json)
