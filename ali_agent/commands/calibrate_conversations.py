"""`ali-agent calibrate conversations`."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.measuring import files_argument, judge_each
from ali_agent.commands.options import json_option, model_options, setting_options, settings_from
from ali_agent.errors import InputError, ModelError
from ali_agent.text import printable, shorten


@click.command("conversations")
@files_argument
@model_options("judge", skip=["ray"])
@setting_options("about")
@json_option
def command(files: tuple[Path, ...], as_json: bool, **flags: Any) -> None:
    """Measure a judge on labelled conversations. A small one decides none until it has done well here.

    Each line of a file has a `rule`, its `messages`, a `label` of kept or broken, and perhaps `facts`.
    """
    from ali_agent.calibration.conversations import BAR, opinion_of, read_conversations, store
    from ali_agent.judges.trace import trace_judge
    from ali_agent.models import Ledger, Models
    from ali_agent.prompts import Prompts

    settings = settings_from(flags)
    if settings.classifies or settings.panel:
        raise InputError("Name one --judge, which must be a language model.")
    labelled, ledger = read_conversations(files), Ledger(settings)
    judge = trace_judge(settings, Models(settings, ledger).judge, Prompts(settings.prompts))
    judge.model.check()
    opinions = judge_each(labelled, partial(opinion_of, judge), settings, ledger)
    if fault := next((each for each in opinions if isinstance(each, ModelError)), None):
        raise fault
    record = store(judge, labelled, opinions, shorten(", ".join(path.name for path in files), 200))
    verdict = f"That {'meets' if record.is_accurate else 'does not meet'} the bar for a small judge: {BAR}."
    summary = json.dumps({**record.model_dump(), "accurate": record.is_accurate})
    click.echo(summary if as_json else printable(f"{record} {verdict}"))
