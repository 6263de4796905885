"""`ali-agent prompts`: copy the templates out, to edit."""

import shutil
from pathlib import Path

import click

from ali_agent.errors import InputError


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Copy the prompt templates into FOLDER. Edit some, delete the rest, and pass it to --prompts.

    Files that are already there are left as they are.
    """
    from ali_agent.prompts.library import built_in_files

    wanted = {folder / f"{name}{source.suffix}": source for name, source in built_in_files().items()}
    missing = {path: source for path, source in wanted.items() if not path.exists()}
    try:
        for path, source in missing.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, path)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    click.echo(f"Wrote {len(missing)} templates to {folder}, and kept {len(wanted) - len(missing)}.")
