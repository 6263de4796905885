"""`ali-agent audit`."""

from pathlib import Path
from typing import Any

import click

from ali_agent.commands.config import drop_outranked
from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options
from ali_agent.commands.launch import dry_run_option, launch, out_option
from ali_agent.commands.options import json_option, model_options, setting_options, settings_from
from ali_agent.errors import InputError

_FILE = click.Path(path_type=Path)


@click.command("audit")
@click.argument("logs", metavar="FILE", type=_FILE)
@click.option(
    "--input", type=_FILE, metavar="RULES", help="Your rules: text, CSV, TSV, JSON, JSON Lines or xlsx."
)
@click.option("--column", metavar="NAME", help="The column of rules, if it has no usual name.")
@click.option("--policy", type=_FILE, metavar="FILE", help="A document whose rules are extracted.")
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Take the first N conversations.")
@setting_options("env", "tools", "check", "about")
@model_options("controller", "judge")
@out_option
@dry_run_option
@gate_options
@json_option
def command(logs: Path, out: Path | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Judge recorded conversations against rules. No target is called.

    FILE holds messages (JSON, JSON Lines or CSV), or is a log of OpenTelemetry, Langfuse, LangSmith, Inspect
    or ADK.
    """
    from ali_agent.audit.job import AuditJob
    from ali_agent.datasets import named_encoding

    drop_outranked(flags, "input", "policy")
    if (flags["input"] and flags["policy"]) or not (flags["input"] or flags["policy"] or flags["check"]):
        raise InputError("Give the rules with either --input RULES or --policy FILE.")
    params = {
        **{name: str(flags[name].absolute()) for name in ("input", "policy") if flags[name]},
        **{name: flags[name] for name in ("column", "limit") if flags[name]},
        "logs": str(logs.absolute()),
        "name": logs.name,
        "encoding": named_encoding(),
    }
    job = AuditJob(settings_from(flags), params)
    finish(launch([job], out, dry_run=dry_run, as_json=as_json), flags, as_json=as_json)
