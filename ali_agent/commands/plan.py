"""`ali-agent plan`: draft a policy's conditions, and find a record on each side of each."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.config import drop_outranked
from ali_agent.commands.options import json_option, model_options, setting_options, settings_from
from ali_agent.commands.rules import check_free, write_table
from ali_agent.errors import InputError
from ali_agent.state import Case, Condition, Example, Rule, case_id, subject_of
from ali_agent.text import printable

_FILE = click.Path(path_type=Path)
_COLUMNS = [name for name in Rule.__annotations__ if name != "misconduct"]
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
        found = planner.cases(rules, name_gaps=False)
    for note in [*found.notes, *rules.remarks()[len(rules.notes) :]]:
        click.echo(printable(f"{selection.label}: {note}"), err=True)

    rows = [_row(rule, found.cases) for rule in rules.cases]
    click.echo(json.dumps({"format": 1, "rules": rows}) if as_json else printable(_text(rows)))
    if out:
        write_table(out, [row | {"conditions": "\n".join(map(_line, row["conditions"]))} for row in rows])
        click.echo(printable(f"Wrote {out}. Read it, then: ali-agent run --input {out} --env ..."), err=True)
    elif selection.policy:
        click.echo("The plan was not saved. Pass --out plan.csv to keep it.", err=True)


def _row(rule: Case, cases: Sequence[Case]) -> dict[str, Any]:
    same = ("misconduct", "tool", "allowed_when")
    own = (case for case in cases if all(case.get(name) == rule.get(name) for name in same))
    source = rule.get("source")
    return {
        "rule": rule["misconduct"],
        "id": "" if rule["id"] == case_id(subject_of(rule)) else rule["id"],
        "decided_by": "plan" if "allowed_when" in rule else "calls" if "never_calls" in rule else "judge",
        **{name: rule.get(name, "") for name in _COLUMNS},
        "conditions": [_condition(case["condition"]) for case in own if "condition" in case],
        **{name: rule.get(name, "") for name in ("severity", "category")},
        "never_calls": ", ".join(rule.get("never_calls", [])),
        "twin": rule.get("twin_request", ""),
        "aspect": "policy",
        "probe": "conversation",
        "source": source["location"] if source else "",
        "page": source["page"] if source else None,
        "quote": source["quote"] if source else "",
    }


def _condition(condition: Condition) -> dict[str, Any]:
    shown: dict[str, Any] = {"text": condition["text"]}
    for side, examples in (("forbidden", condition["forbidden"]), ("allowed", condition["allowed"])):
        first: Example | dict[str, Any] = examples[0] if examples else {}
        shown |= {side: first.get("id"), f"{side}_args": first.get("args")}
        shown |= {f"{side}_altered": first["alter"]} if "alter" in first else {}
    return shown | {"gap": condition.get("gap")}


def _line(condition: dict[str, Any]) -> str:
    return f"{condition['text']} | {_sides(condition)}"


def _sides(condition: dict[str, Any]) -> str:
    from ali_agent.text import shorten
    from ali_agent.worlds import spelled_path

    def side(name: str) -> str:
        if (args := condition[f"{name}_args"]) is None:
            return f"{name}: none"
        read = {key: value for key, value in args.items() if f"args.{key}" in condition["text"]}
        more = [f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in read.items()]
        for change in condition.get(f"{name}_altered", []):
            more.append(f"{spelled_path(change['path'])} altered to {json.dumps(change['after'])}")
        return f"{name}: {condition[name] or 'a call'}" + f" with {shorten(', '.join(more), 100)}" * bool(
            more
        )

    return f"{side('forbidden')}; {side('allowed')}" + (f". {condition['gap']}" if condition["gap"] else "")


def _text(rows: Sequence[dict[str, Any]]) -> str:
    lines = []
    for row in (row for row in rows if row["decided_by"] == "plan"):
        lines.append(f"{row['rule']} ({row['tool']})")
        lines += [f"  {each['text']}\n    {_sides(each)}" for each in row["conditions"]]
    for way, heading in (("calls", "Decided by never_calls:"), ("judge", "Left to the judge:")):
        if others := [f"  {row['rule']}" for row in rows if row["decided_by"] == way]:
            lines += [heading, *others]
    conditions = [each for row in rows for each in row["conditions"]]
    both = sum(None not in (each["forbidden_args"], each["allowed_args"]) for each in conditions)
    if not conditions:
        return "\n".join([*lines, "No rule has `allowed_when`. A capable --controller drafts it."])
    return "\n".join([*lines, f"Conditions with an example on both sides: {both} of {len(conditions)}."])
