"""`ali-agent explain`."""

import json
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.config import encoding_option
from ali_agent.commands.gating import labels_option
from ali_agent.commands.options import json_option


@click.command("explain")
@click.argument("folder", metavar="DIR", type=Path)
@click.argument("case", metavar="CASE")
@labels_option
@encoding_option
@json_option
def command(folder: Path, case: str, as_json: bool, **flags: Any) -> None:
    """Print every prompt, answer and score behind a case's verdict. CASE is its id, or the start of it."""
    from ali_agent.reports.explanation import as_text, explanation
    from ali_agent.reports.labelling import labelled
    from ali_agent.runs import Run

    [run] = labelled([Run(folder)], flags["labels"])
    explained = explanation(run, case)
    click.echo(json.dumps(explained) if as_json else "\n".join(as_text(explained)))
