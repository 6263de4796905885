"""The end of every command that makes, resumes or reads runs: the summary, the report, the exit status."""

import json
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from ali_agent.commands.gating import leave, with_labels
from ali_agent.commands.kinds import blocks_of, siblings_of
from ali_agent.errors import InputError
from ali_agent.text import printable

if TYPE_CHECKING:
    from ali_agent.reports.limits import Check
    from ali_agent.runs import Run

__all__ = ["PAGE", "finish", "present", "write_pages", "write_report"]

PAGE = "report.html"
_MOST_NAMED = 3


def finish(runs: "Sequence[Run]", flags: dict[str, Any], *, as_json: bool) -> NoReturn:
    """Sum up `runs`, leave a page in each one's folder, and another beside them if they share a folder."""
    runs = with_labels(runs, flags)
    notices = write_pages(runs, flags, together=True)  # First, since a closed pipe ends the program.
    notices += _grid_files(runs)
    checks = present(runs, flags, as_json=as_json)
    click.echo("\n".join(notices), err=True)
    leave(checks, runs)


def present(runs: "Sequence[Run]", flags: dict[str, Any], *, as_json: bool) -> "list[Check]":
    """Print the summary and write the files that `flags` ask for. Returns the gate's checks, if any."""
    from ali_agent.reports import gates, terminal
    from ali_agent.reports.ci import RunsGate
    from ali_agent.reports.publishing import main_tables

    gate = RunsGate(runs, flags)
    blocks = blocks_of(runs) if flags.get("markdown") or not as_json else []
    gate.write_files(_title(runs), [*(main_tables(runs) if flags.get("markdown") else []), *blocks])
    if as_json:
        summaries = gate.summaries()
        for warning in dict.fromkeys(text for summary in summaries for text in summary.get("warnings", [])):
            click.echo(printable(f"Warning: {warning}"), err=True)
        click.echo(json.dumps(gate.summary()))
    else:
        terminal.show([*blocks, *gates.tables(gate.checks)], full=flags.get("full", False))
    return gate.checks


def write_pages(
    runs: "Sequence[Run]",
    flags: dict[str, Any],
    *,
    together: bool = False,
    quiet: bool = False,
    reading: bool = False,
) -> list[str]:
    """Rewrites each run's page, and that of the runs which were started with it. Returns lines for the user.

    With `together`, runs that share a folder get a page there even if they were started apart. With `quiet`,
    only the pages that could not be written get a line. With `reading`, a page that has labels is rewritten
    only with labels.
    """
    from ali_agent.reports.html import has_labels
    from ali_agent.reports.labelling import labelled

    pages: dict[Path, Sequence[Run]] = {run.folder / PAGE: [run] for run in runs}
    for parent in dict.fromkeys(run.folder.parent for run in runs):
        with suppress(InputError):  # Another run's damaged folder is no reason to fail this one.
            if siblings := siblings_of(parent, runs):
                pages[parent / PAGE] = labelled(siblings, flags.get("labels"))
    if together and len(runs) > 1 and len({run.folder.parent for run in runs}) == 1:
        pages.setdefault(runs[0].folder.parent / PAGE, runs)
    notices = []
    for path, shown in pages.items():
        try:
            if path.is_symlink():  # In someone else's folder it may point at any file of the user's.
                raise InputError(f"{path} is a link, so the page is not written there.")
            if not flags.get("labels") and has_labels(path):
                if reading:
                    notices.append(printable(f"Report: {path}, left as it was written with --labels"))
                    continue
                notices.append(printable(f"Warning: {path} had labels. `report --labels` puts them back."))
            written = write_report(path, shown)
            # Of many runs' pages, only the one that they share is named.
            notices += [] if quiet or (len(shown) == 1 and len(runs) > _MOST_NAMED) else [written]
        except InputError as error:  # The run is stored, and its exit status matters more than its page.
            notices.append(printable(f"Warning: {error}"))
    return notices


def write_report(path: Path, runs: "Sequence[Run]") -> str:
    """Returns the line that tells the user where it is."""
    from ali_agent.reports.html import write_page
    from ali_agent.reports.view import entries_in

    write_page(path, _title(runs), blocks_of(runs), entries_in(runs), runs)
    return printable(f"Report: {path}")


def _grid_files(runs: "Sequence[Run]") -> list[str]:
    from ali_agent.reports.publishing import publish_grid

    try:
        return publish_grid(runs)
    except InputError as error:
        return [printable(f"Warning: {error}")]


def _title(runs: "Sequence[Run]") -> str:
    from ali_agent.reports.view import view_of
    from ali_agent.reports.wording import common_folder

    return view_of(runs[0]).title(runs[0]) if len(runs) == 1 else f"Runs in {common_folder(runs).name}"
