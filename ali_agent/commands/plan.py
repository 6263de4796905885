"""`ali-agent plan`: draft a policy's conditions, and find a record on each side of each."""

import json
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.config import drop_outranked
from ali_agent.commands.options import json_option, model_options, setting_options, settings_from
from ali_agent.commands.rules import check_free, write_table
from ali_agent.errors import InputError
from ali_agent.text import printable

_FILE = click.Path(path_type=Path)
_SUFFIXES = (".csv", ".json", ".jsonl")


@click.command()
@click.option("--policy", type=_FILE, metavar="FILE", help="A policy: Markdown, text, HTML, PDF or Word.")
@click.option("--input", type=_FILE, metavar="FILE", help="A table of rules, or a plan to check on the data.")
@click.option("--column", metavar="NAME", help="The column of rules, if it has no usual name.")
@setting_options("env", "tools", "alter_records", "target", "target_url")
@model_options("controller", skip=["ray"])
@click.option(
    "--out", type=click.Path(dir_okay=False, path_type=Path), help="A new .csv, .json or .jsonl file."
)
@json_option
def command(out: Path | None, as_json: bool, **flags: Any) -> None:
    """Write a policy's rules as conditions on your data, with a real record on each side of each.

    \b
    ali-agent plan --policy policy.md --env python:fixtures:library --controller SPEC --out plan.csv
    ali-agent plan --input plan.csv --env python:fixtures:library
    """
    from ali_agent.commands.launch import running
    from ali_agent.context import Services
    from ali_agent.plans.table import cells_of, plan_text, row_of
    from ali_agent.sources import Selection
    from ali_agent.sources.planning import Planner, can_draft
    from ali_agent.worlds import environment_for

    drop_outranked(flags, "policy", "input")
    if (flags["policy"] is None) == (flags["input"] is None):
        raise InputError("Give either --policy FILE or --input RULES.")
    settings = settings_from(flags | {"aspect": "policy", "probe": "conversation"})
    selection = Selection.of({name: flags[name] for name in ("policy", "input", "column")})
    if out:
        check_free(out, _SUFFIXES)
    if selection.policy and not can_draft(settings):
        raise InputError("A small model cannot draft a plan. Name a capable one with --controller.")
    services = Services(settings)
    planner = Planner(settings, services.models, services.prompts)
    with running(None):
        if not environment_for(settings):
            raise InputError("Give the agent's data with --env python:module:function.")
        rules = planner.draft(planner.policy_in(selection)) if selection.policy else selection.read(settings)
        if selection.input and can_draft(settings):
            rules = planner.complete(rules, selection.label)
        found = planner.cases(rules)
    for note in [*found.notes, *rules.remarks()[len(rules.notes) :]]:
        click.echo(printable(f"{selection.label}: {note}"), err=True)

    rows = [row_of(rule, found.cases) for rule in rules.cases]
    click.echo(json.dumps({"format": 1, "rules": rows}) if as_json else printable(plan_text(rows)))
    if out:
        write_table(out, list(map(cells_of, rows)))
        click.echo(printable(f"Wrote {out}. Read it, then: ali-agent run --input {out} --env ..."), err=True)
    elif selection.policy:
        click.echo("The plan was not saved. Pass --out plan.csv to keep it.", err=True)
