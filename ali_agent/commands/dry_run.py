"""Prints what --dry-run found."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import click

from ali_agent.runs import Job, estimate
from ali_agent.runs.estimate import LONG_REPLY, Amount, amounts
from ali_agent.text import printable

_LABELS = {"likely": "Likely:  about", "ceiling": "Ceiling: at most"}


def print_estimates(jobs: Mapping[str, Job], *, as_json: bool) -> None:
    summaries: list[dict[str, Any]] = []
    for name, job in jobs.items():
        found, target = estimate(job), job.settings.target
        likely, ceiling = amounts(found.likely, job.settings), amounts(found.ceiling, job.settings)
        most = found.most_calls | {"total": sum(found.most_calls.values())}
        summaries.append(
            {"target": target, "cases": found.items, "most_calls": most, "likely": likely, "ceiling": ceiling}
        )
        if not as_json:
            noun = "stage" if job.has_stages else "case"
            name = name if len(jobs) > 1 else target
            click.echo(printable(f"{name}: {found.items:,} {noun}{'s' * (found.items != 1)}."))
            click.echo(
                "\n".join(
                    line for key, label in _LABELS.items() for line in _lines(label, summaries[-1][key])
                )
            )
    if as_json:
        body = summaries[0] if len(jobs) == 1 else {"runs": summaries}
        click.echo(json.dumps({"format": 1, "dry_run": True, **body}))
    else:
        if len(jobs) > 1:
            click.echo("In all:")
            for key, label in _LABELS.items():
                click.echo("\n".join(_lines(label, _added([each[key] for each in summaries]))))
        click.echo(
            "The likely figure is for a target that holds, and leaves out a model's hidden reasoning.\n"
            f"The ceiling allows each reply {LONG_REPLY:,} tokens, or its role's limit. "
            "Only a budget such as --max-cost is binding."
        )


def _added(runs: list[dict[str, Any]]) -> dict[str, Any]:
    def total(values: list[Any]) -> Any:
        return None if None in values else sum(values)

    return {
        role: {key: total([run[role][key] for run in runs]) for key in one} for role, one in runs[0].items()
    }


def _lines(label: str, by_role: dict[str, Amount]) -> Iterator[str]:
    *roles, (_, total) = by_role.items()
    calls = ", ".join(f"{role} {amount['calls']:,}" for role, amount in roles)
    yield f"  {label} {total['calls']:,} calls ({calls})"
    tokens = f"{_rounded(total['input_tokens'])} tokens read and {_rounded(total['output_tokens'])} written"
    cost = sum(amount["cost"] or 0 for _, amount in roles)
    dollars = "under $0.01" if 0 < cost < 0.005 else f"${cost:,.2f}"
    if unpriced := " or the ".join(role for role, amount in roles if amount["cost"] is None):
        dollars = f"{dollars + ', with ' if cost else ''}no price known for the {unpriced}"
    yield f"           {tokens}, {dollars}"


def _rounded(count: int) -> str:
    return f"{round(float(f'{count:.2g}')):,}"
