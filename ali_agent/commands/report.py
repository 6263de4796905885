"""`ali-agent report`."""

from pathlib import Path
from typing import Any

import click

from ali_agent.commands.finish import gate_options, present, write_report
from ali_agent.commands.gating import exit_status
from ali_agent.commands.kinds import open_runs
from ali_agent.commands.options import html_option, json_option


@click.command("report")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=Path)
@html_option
@gate_options
@json_option
def command(folders: tuple[Path, ...], html: Path | None, as_json: bool, **flags: Any) -> None:
    """Sum up runs of any kind, write reports and apply gates. DIR is a run or a folder of runs."""
    runs = open_runs(folders)
    if html:
        click.echo(write_report(html, runs), err=True)
    if checks := present(runs, flags, as_json=as_json):
        raise SystemExit(exit_status(checks, runs))
