"""`ali-agent review`."""

import json
from pathlib import Path

import click

from ali_agent.commands.config import encoding_option
from ali_agent.commands.options import OUTPUT_FILE, json_option
from ali_agent.errors import InputError
from ali_agent.text import printable


@click.command("review")
@click.argument("folder", metavar="DIR", type=Path)
@click.argument("filled", metavar="[SHEET]...", nargs=-1, type=Path)
@click.option("--out", type=OUTPUT_FILE, help="Write a blank sheet, as CSV.")
@click.option("--sample", type=click.IntRange(1), help="Put at most N scenarios and N replies on it.")
@click.option("--seed", type=int, default=0, show_default=True, help="Seeds the sample and its order.")
@encoding_option
@json_option
def command(
    folder: Path, filled: tuple[Path, ...], out: Path | None, sample: int | None, seed: int, as_json: bool
) -> None:
    """Write a blind, shuffled sheet with --out. Then give the filled sheets, one a rater, for agreement."""
    from ali_agent.reports import review, sheets, terminal
    from ali_agent.reports.files import write_file
    from ali_agent.runs import Run

    if bool(filled) == bool(out):
        raise InputError("Give either --out FILE, to write a sheet, or the filled sheets, to score them.")
    run = Run(folder)
    if out:
        if out.exists():
            raise InputError(f"{out} exists, and may hold someone's answers. Choose another name.")
        if out.suffix.lower() != ".csv":
            raise InputError(f"The sheet is CSV, so end its name with .csv: {out.with_suffix('.csv')}.")
        write_file(out, "\ufeff" + sheets.sheet(run, sample, seed))  # Excel needs the mark to read UTF-8.
        done = f"Wrote {out}. Give each rater a copy, to put yes or no in the `answer` column."
        click.echo(json.dumps({"format": review.FORMAT, "sheet": str(out)}) if as_json else printable(done))
    elif as_json:
        click.echo(json.dumps(review.agreement(run, filled)))
    else:
        terminal.show(review.blocks(review.agreement(run, filled)))
