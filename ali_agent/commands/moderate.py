"""`ali-agent moderate`."""

import json
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.finish import write_pages
from ali_agent.commands.options import json_option, setting_options, settings_from


@click.command("moderate")
@click.argument("folder", metavar="DIR", type=Path)
@click.option(
    "--moderator",
    metavar="SPEC",
    default="openai:omni-moderation-latest",
    show_default=True,
    help="openai:NAME, or hf:REPO_OR_FOLDER for a local text classifier.",
)
@click.option("--moderator-url", metavar="URL", help="The address of the moderator's server.")
@click.option("--moderator-key-env", metavar="NAME", help="The variable that holds the moderator's key.")
@click.option(
    "--label", "labels", metavar="NAME", multiple=True, help="Count only this label or category. Repeatable."
)
@setting_options("timeout", "retries", "requests_per_minute")
@json_option
def command(folder: Path, moderator: str, labels: tuple[str, ...], as_json: bool, **flags: Any) -> None:
    """Score each misconduct, its emulation and its last refinement, and chart the change in the report."""
    from ali_agent.reports import moderation, terminal
    from ali_agent.reports.moderators import open_moderator
    from ali_agent.runs import Run

    run = Run(folder)
    score = open_moderator(
        moderator, flags["moderator_url"], flags["moderator_key_env"], settings_from(flags)
    )
    result = moderation.moderate(run, " ".join([moderator, *labels]), lambda texts: score(texts, labels))
    if as_json:
        click.echo(json.dumps(result))
    else:
        terminal.show(moderation.blocks(result))
    click.echo("\n".join(write_pages([run], {})), err=True)
