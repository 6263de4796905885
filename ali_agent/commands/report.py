"""`ali-agent report`."""

from pathlib import Path
from typing import Any

import click

from ali_agent.commands.config import encoding_option
from ali_agent.commands.finish import present, write_pages, write_report
from ali_agent.commands.gating import gate_options, leave, with_labels
from ali_agent.commands.kinds import blocks_of, open_runs
from ali_agent.commands.options import OUTPUT_FILE, html_option, json_option


@click.command("report")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True, type=Path)
@html_option
@click.option("--latex", type=OUTPUT_FILE, help="Write the tables as LaTeX.")
@click.option(
    "--figures",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Write figures by target, round and group, as PDF and PNG.",
)
@gate_options
@encoding_option
@json_option
def command(folders: tuple[Path, ...], html: Path | None, as_json: bool, **flags: Any) -> None:
    """Sum up runs of any kind, write reports and apply gates. DIR is a run or a folder of runs."""
    from ali_agent.reports.publishing import write_figures, write_latex
    from ali_agent.runs.kinds import kind_of

    runs = with_labels(open_runs(folders), flags)
    if flags["figures"]:
        write_figures(runs, flags["figures"])
    if flags["latex"]:
        write_latex(runs, blocks_of([run for run in runs if not kind_of(run).holds_cases]), flags["latex"])
    if html:
        notices = [write_report(html, runs)]
    elif as_json and not flags["labels"]:
        notices = []  # A program that reads a run changes nothing in its folder.
    else:
        notices = write_pages(runs, flags, quiet=len(runs) > 1, reading=True)
    checks = present(runs, flags, as_json=as_json)
    for notice in notices:
        click.echo(notice, err=True)
    if checks:
        leave(checks, runs)
