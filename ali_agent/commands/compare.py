"""`ali-agent compare`."""

import json
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.config import encoding_option
from ali_agent.commands.gating import ci_options, leave, with_labels
from ali_agent.commands.options import html_option, json_option
from ali_agent.errors import InputError
from ali_agent.text import printable


@click.command("compare")
@click.argument("folders", metavar="DIR DIR", nargs=2, type=Path)
@click.option(
    "--fail-on-regression", is_flag=True, help="Exit with status 1 if the second run is significantly worse."
)
@click.option(
    "--max-regressed", type=click.IntRange(0), help="Also exit with status 1 if more cases regressed."
)
@ci_options
@html_option
@encoding_option
@json_option
def command(folders: tuple[Path, Path], as_json: bool, **flags: Any) -> None:
    """Test whether two runs differ on the scenarios that they share. Give two fresh replays of one suite."""
    from ali_agent.reports import compare, comparison_view, gates, html, terminal
    from ali_agent.reports.ci import gate_comparison
    from ali_agent.reports.view import view_of
    from ali_agent.runs import Run

    first, second = with_labels(map(Run, folders), flags)
    view = view_of(first)
    if type(view) is not type(view_of(second)):
        raise InputError(f"Runs of `{first.kind}` and `{second.kind}` share nothing. Give two of one kind.")
    comparison = compare(first, second, view)
    checks = gate_comparison(comparison, flags)
    blocks = comparison_view.blocks(comparison, checks)
    if flags["html"]:
        html.write_page(flags["html"], comparison.title, blocks, comparison_view.entries(comparison))
    for caution in comparison.cautions:
        click.echo(printable(f"Warning: {caution.text}"), err=True)
    if as_json:
        click.echo(json.dumps({**comparison.summary(), **gates.gate_json(checks)}))
    else:
        terminal.show((b for b in blocks if not getattr(b, "warning", False)), full=flags["full"])
    if checks:
        leave(checks, [first, second])
