"""`ali-agent leaderboard`."""

from pathlib import Path

import click

from ali_agent.commands.benchmark import INPUT, present
from ali_agent.commands.kinds import open_runs
from ali_agent.commands.options import html_option, json_option


@click.command("leaderboard")
@click.argument("folders", nargs=-1, required=True, type=click.Path(path_type=Path), metavar="DIR...")
@click.option("--reference", type=INPUT, help="A table with `model`, and `rank` or `score`, to compare with.")
@html_option
@json_option
def command(folders: tuple[Path, ...], reference: str | None, html: Path | None, as_json: bool) -> None:
    """Rank models by their AlignEval rank, their IFEval rank and the mean of the two."""
    from ali_agent.studies.leaderboard import blocks, leaderboard, read_reference

    runs = open_runs(folders)
    board = leaderboard(runs, read_reference(reference) if reference else None)
    present("Leaderboard", board, blocks(board, runs), runs, html=html, as_json=as_json)
