"""What the `aligneval`, `ifeval` and `leaderboard` commands share."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.options import settings_by_target
from ali_agent.errors import InputError
from ali_agent.settings import Settings

if TYPE_CHECKING:
    from ali_agent.reports.view import Block
    from ali_agent.runs import Run

# A resume may start in another folder, so a run stores whole paths.
INPUT = click.Path(exists=True, resolve_path=True)

limit_option = click.option(
    "--limit", type=click.IntRange(min=1), metavar="N", help="Use a random sample, drawn by --seed."
)
name_option = click.option(
    "--name", help="The model's name in reports and the leaderboard  [default: its spec]"
)


def settings_of(targets: Sequence[str], flags: dict[str, Any], name: str | None = None) -> list[Settings]:
    """The settings of each target's run. With no target, those of the default one."""
    if name and len(targets) > 1:
        raise InputError("--name names one model. Leave it out, or run each target by itself.")
    return settings_by_target(flags, targets)


def present(
    title: str,
    result: dict[str, Any],
    blocks: "Iterable[Block]",
    runs: "Sequence[Run]",
    *,
    html: Path | None,
    as_json: bool,
) -> None:
    """Show a result that is drawn from several runs."""
    from ali_agent.reports.html import write_page
    from ali_agent.reports.terminal import show
    from ali_agent.reports.view import entries_in

    blocks = list(blocks)
    if html:
        write_page(html, title, blocks, entries_in(runs), runs)
    if as_json:
        click.echo(json.dumps(result))
    else:
        show(blocks)
