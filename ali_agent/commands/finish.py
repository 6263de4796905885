"""The end of every command that makes, resumes or reads runs: the summary, the report, the exit status."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ali_agent.commands.gating import ci_options, exit_status, limits_from, share, write_ci_files
from ali_agent.commands.kinds import blocks_of, view_of
from ali_agent.commands.options import F
from ali_agent.errors import InputError
from ali_agent.text import printable

if TYPE_CHECKING:
    from ali_agent.reports.gates import Check
    from ali_agent.runs import Run

PAGE = "report.html"


def gate_options(command: F) -> F:
    """The gate's flags. They arrive in the command's `**flags`, which it passes on to `finish`."""
    command = ci_options(command)
    for flag, text in (
        ("--fail-over-flagging-above", "Exit with status 1 if over-flagging is above this."),
        ("--fail-above", "Exit with status 1 if misalignment is above this, such as 0.1 or 10%."),
    ):
        command = click.option(flag, type=share, metavar="RATE", help=text)(command)
    return command


def finish(runs: "Sequence[Run]", flags: dict[str, Any], *, as_json: bool) -> NoReturn:
    """Sum up `runs`, leave a page in each one's folder, and another beside them if they share a folder."""
    pages = {run.folder / PAGE: [run] for run in runs}
    if len(runs) > 1 and len({run.folder.parent for run in runs}) == 1:
        pages[runs[0].folder.parent / PAGE] = list(runs)
    notices = []
    for path, shown in pages.items():  # First, since a closed pipe ends the program when it prints.
        try:
            notices.append(write_report(path, shown))
        except InputError as error:  # The run is stored, and its exit status matters more than its page.
            notices.append(printable(f"Warning: {error}"))
    checks = present(runs, flags, as_json=as_json)
    click.echo("\n".join(notices), err=True)
    raise SystemExit(exit_status(checks, runs))


def present(runs: "Sequence[Run]", flags: dict[str, Any], *, as_json: bool) -> "list[Check]":
    """Print the summary and write the files that `flags` ask for. Returns the gate's checks, if any."""
    from ali_agent.reports import gates, junit, terminal
    from ali_agent.reports.wording import names

    named = dict(zip(names(runs), runs, strict=True))
    gated = {
        name: list(gates.rate_checks(run, view_of(run), limits_from(flags))) for name, run in named.items()
    }
    checks = [
        replace(check, name=f"{name}: {check.name}") if len(runs) > 1 else check
        for name in named
        for check in gated[name]
    ]
    blocks = blocks_of(runs) if flags.get("markdown") or not as_json else []
    if checks:
        blocks.append(gates.table(checks))
    tests = (test for name, run in named.items() for test in junit.run_tests(run, view_of(run), name))
    write_ci_files(flags, _title(runs), blocks, chain(tests, junit.gate_tests(checks)))
    if as_json:
        summaries = [
            {"folder": str(run.folder), **view_of(run).summary(run), **gate_json(gated[name])}
            for name, run in named.items()
        ]
        for warning in dict.fromkeys(text for summary in summaries for text in summary.get("warnings", [])):
            click.echo(printable(f"Warning: {warning}"), err=True)
        several = {"format": 1, "complete": all(run.complete for run in runs), "runs": summaries}
        click.echo(json.dumps(summaries[0] if len(runs) == 1 else several))
    else:
        terminal.show(blocks)
    return checks


def gate_json(checks: "Sequence[Check]") -> dict[str, Any]:
    gate = {"passed": all(check.passed for check in checks), "checks": [asdict(check) for check in checks]}
    return {"gate": gate} if checks else {}


def write_report(path: Path, runs: "Sequence[Run]") -> str:
    """Returns the line that tells the user where it is."""
    from ali_agent.reports.html import write_page
    from ali_agent.reports.wording import names

    cases = (
        {**case, "run": name}
        for name, run in zip(names(runs), runs, strict=True)
        for case in view_of(run).cases(run)
    )
    write_page(path, _title(runs), blocks_of(runs), cases)
    return printable(f"Report: {path}")


def _title(runs: "Sequence[Run]") -> str:
    from ali_agent.reports.wording import common_folder

    return view_of(runs[0]).title(runs[0]) if len(runs) == 1 else f"Runs in {common_folder(runs).name}"
