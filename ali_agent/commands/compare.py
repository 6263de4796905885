"""`ali-agent compare`."""

import json
from itertools import chain
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.finish import gate_json
from ali_agent.commands.gating import ci_options, exit_status, limits_from, write_ci_files
from ali_agent.commands.kinds import view_of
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
@json_option
def command(folders: tuple[Path, Path], max_regressed: int | None, as_json: bool, **flags: Any) -> None:
    """Test whether two runs differ on the scenarios that they share. Give two fresh replays of one suite."""
    from ali_agent.reports import compare, gates, html, junit, terminal
    from ali_agent.runs import Run

    first, second = map(Run, folders)
    view = view_of(first)
    if type(view) is not type(view_of(second)):
        raise InputError(f"Runs of `{first.kind}` and `{second.kind}` share nothing. Give two of one kind.")
    comparison = compare(first, second, view)
    blocks, checks = comparison.blocks(), []
    if flags["fail_on_regression"] or max_regressed is not None:
        checks = list(gates.regression_checks(comparison, limits_from(flags), max_regressed))
        blocks.append(gates.table(checks))
    title = f"From {first.folder} to {second.folder}"
    write_ci_files(flags, title, blocks, chain(junit.regression_tests(comparison), junit.gate_tests(checks)))
    if flags["html"]:
        html.write_page(flags["html"], title, blocks)
    for caution in comparison.cautions:
        click.echo(printable(f"Warning: {caution.text}"), err=True)
    if as_json:
        click.echo(json.dumps({**comparison.summary(), **gate_json(checks)}))
    else:
        terminal.show(block for block in blocks if not getattr(block, "warning", False))
    if checks:
        raise SystemExit(exit_status(checks, [first, second]))
