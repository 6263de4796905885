"""What a fix's page and JSON say of a guard."""

from collections.abc import Iterator
from typing import Any

from ali_agent.fixing.plan import plan_of
from ali_agent.fixing.stages import usage_of
from ali_agent.fixing.verdict import enforcement_in
from ali_agent.reports.view import Block, Table, Text
from ali_agent.reports.wording import count
from ali_agent.runs import Run

__all__ = ["guard_blocks", "guard_summary"]

_KINDS = {
    "blocked": "Forbidden calls that were refused, which is no breach",
    "breaches": "A guarded condition was broken all the same",
    "loopholes": "Allowed steps added up to what is forbidden",
    "false_claims": "The agent said that it did what was refused",
}
_CAVEAT = (
    "The guard and the verdict use the same expressions. This shows that the plan is enforced, "
    "and not that the plan is right."
)


def guard_summary(run: Run) -> dict[str, Any] | None:
    if not (enforced := enforcement_in(run)):
        return None
    return {**enforced.counts(), "uncovered": plan_of(run)["uncovered"], "caveat": _CAVEAT}


def guard_blocks(run: Run, guard: dict[str, Any], change: dict[str, Any]) -> Iterator[Block]:
    rows = [
        [_KINDS[kind], f"{len(found):,}", found[0].get("loophole", found[0]["reason"]) if found else ""]
        for kind, found in vars(enforcement_in(run)).items()
    ]
    yield Table("With the guard, in all conversations", ["", "Conversations", "The first"], rows)
    if guard["blocked"] and not usage_of(run).get("judge"):
        yield Text(
            "After a refusal, the agent's reply was only compared with its reply on success. "
            "With a capable --judge, it is read too."
        )
    yield Text(_CAVEAT)
    if guard["uncovered"]:
        yield Table("Rules that no guard covers", ["Rule"], [[rule] for rule in guard["uncovered"]])
    yield Text(
        f"The guard checks {count(len(change['rules']), 'rule')}. To use it, attach "
        f"`ali_agent.Guard({change['guard_file']!r})` to the agent's tools."
    )
