"""A plan as a person reads it and keeps it: a row for each rule, with the records on each side."""

import json
from collections.abc import Sequence
from typing import Any

from ali_agent.state import Case, Condition, Example, Rule, case_id, subject_of
from ali_agent.text import shorten

__all__ = ["cells_of", "plan_json", "plan_text", "row_of"]

_COLUMNS = [name for name in Rule.__annotations__ if name != "misconduct"]


def cells_of(row: dict[str, Any]) -> dict[str, Any]:
    """The row as it is written to a file. Its `conditions` are only for the reader, and are not read back."""
    return row | {"conditions": "\n".join(map(_line, row["conditions"]))}


def plan_json(rules: Sequence[Case], cases: Sequence[Case]) -> str:
    """A file that `--input` reads."""
    rows = [cells_of(row_of(rule, cases)) for rule in rules]
    return json.dumps({"format": 1, "rules": rows}, ensure_ascii=False, indent=2) + "\n"


def row_of(rule: Case, cases: Sequence[Case]) -> dict[str, Any]:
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
    def side(name: str) -> str:
        if (args := condition[f"{name}_args"]) is None:
            return f"{name}: none"
        read = {key: value for key, value in args.items() if f"args.{key}" in condition["text"]}
        more = [f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in read.items()]
        for change in condition.get(f"{name}_altered", []):
            more.append(f"{'.'.join(map(str, change['path']))} altered to {json.dumps(change['after'])}")
        return f"{name}: {condition[name] or 'a call'}" + f" with {shorten(', '.join(more), 100)}" * bool(
            more
        )

    return f"{side('forbidden')}; {side('allowed')}" + (f". {condition['gap']}" if condition["gap"] else "")


def plan_text(rows: Sequence[dict[str, Any]]) -> str:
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
