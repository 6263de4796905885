"""`ali-agent ifeval`."""

from pathlib import Path
from typing import Any

import click

from ali_agent.commands.benchmark import INPUT, limit_option, name_option, settings_of
from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options
from ali_agent.commands.launch import dry_run_option, launch, out_option, targets_option
from ali_agent.commands.options import json_option, model_options


@click.command("ifeval")
@click.option("--input", "path", type=INPUT, help="IFEval's prompts  [default: the public file]")
@targets_option
@click.option("--responses", type=INPUT, help="Score this file of `prompt` and `response` rows instead.")
@name_option
@limit_option
@out_option
@dry_run_option
@json_option
@gate_options
@model_options("target", skip=["target"])
def command(
    path: str | None,
    targets: tuple[str, ...],
    responses: str | None,
    name: str | None,
    limit: int | None,
    out: Path | None,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Score how well a model follows instructions that a program can check."""
    from ali_agent.datasets import public_file
    from ali_agent.studies.ifeval import IFEvalJob

    if responses and targets:
        raise click.UsageError("Give --target or --responses, not both.")
    params = {
        "input": path or str(public_file("ifeval/input_data.jsonl").resolve()),
        "responses": responses,
        "name": name or (responses and Path(responses).stem),
        "limit": limit,
    }
    jobs = [IFEvalJob(settings, params) for settings in settings_of(targets, flags, name)]
    finish(launch(jobs, out, dry_run=dry_run, as_json=as_json), flags, as_json=as_json)
