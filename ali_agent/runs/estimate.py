"""What a job is likely to use, and the most that it can, worked out without making any call."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

from typing_extensions import TypedDict

from ali_agent.errors import InputError, RunStopped
from ali_agent.models import Ledger, Models, Role
from ali_agent.models.types import Tokens
from ali_agent.runs.job import Job
from ali_agent.runs.likely import Calls
from ali_agent.runs.worker import Worker
from ali_agent.settings import Settings

LONG_REPLY = 2000  # The tokens that the ceiling allows a reply whose role has no limit.
_ROLES: tuple[Role, ...] = ("controller", "target", "judge")
_ANY_PROMPT = 1000  # For a role that is not likely to be called at all.


class Amount(TypedDict):
    calls: int
    input_tokens: int
    output_tokens: int
    cost: float | None  # In US dollars. It is None where a price is unknown.


class Estimate(NamedTuple):
    items: int
    most_calls: dict[Role, int]
    likely: list[Calls]
    ceiling: list[Calls]


def estimate(job: Job) -> Estimate:
    """Warm-up items count too. Retries and the discount on cached tokens do not."""
    ledger = Ledger(job.settings)
    ledger.stop("A dry run makes no calls.")
    with closing(Worker(job, ledger)) as worker:
        try:
            items = [*job.planned_items(worker.context), *job.warm_up_items()]
        except RunStopped:
            raise InputError(
                "A model writes this run's cases, so a dry run cannot count them. Bound it with --max-calls."
            ) from None
    total: Counter[Role] = Counter()
    likely: list[Calls] = []
    ceiling: list[Calls] = []
    for item in items:
        most, usual = job.most_calls(item), [calls for calls in job.likely_calls(item) if calls.number]
        total.update(most)
        likely += _within(most, usual, job.settings)
        ceiling += _at_most(most, usual, job.settings)
    return Estimate(len(items), {role: total[role] for role in _ROLES}, likely, ceiling)


def amounts(calls: Iterable[Calls], settings: Settings) -> dict[str, Amount]:
    """What some calls add up to, for each role and in `total`."""
    models, sizes = Models(settings), defaultdict[Calls, float](float)
    for each in calls:
        sizes[each._replace(number=0)] += each.number
    sums = {role: defaultdict[str, float](float) for role in (*_ROLES, "total")}
    for size, number in sizes.items():
        own = models[size.role]
        price = (models.bind(size.role, size.spec, own.url) if size.spec else own).price
        cost = {"cost": price(Tokens(size.prompt, size.reply))} if price else {"unpriced": 1}
        for name, each_call in {"calls": 1, "input": size.prompt, "output": size.reply, **cost}.items():
            for role in (size.role, "total"):
                sums[role][name] += number * each_call
    return {
        role: Amount(
            calls=round(found["calls"]),
            input_tokens=round(found["input"]),
            output_tokens=round(found["output"]),
            cost=None if found["unpriced"] else round(found["cost"], 6),
        )
        for role, found in sums.items()
    }


def _within(most: dict[Role, int], usual: list[Calls], settings: Settings) -> Iterator[Calls]:
    """A job knows best which calls it cannot make, such as a judge's where a program decides."""
    for calls in usual:
        share = min(
            1, most.get(calls.role, 0) / sum(each.number for each in usual if each.role == calls.role)
        )
        if share:
            yield calls.times(share)._replace(reply=min(calls.reply, _longest(calls.role, settings)))


def _at_most(most: dict[Role, int], usual: list[Calls], settings: Settings) -> Iterator[Calls]:
    """Every call gets a full reply, and a prompt of twice the usual size that also quotes a target's."""
    for role, number in most.items():
        own = [calls for calls in usual if calls.role == role]
        prompt = 2 * max((calls.prompt for calls in own), default=_ANY_PROMPT) + _longest("target", settings)
        specs = list(dict.fromkeys(calls.spec for calls in own)) or [None]
        for spec in specs if number else ():
            yield Calls(role, number / len(specs), prompt, _longest(role, settings), spec)


def _longest(role: Role, settings: Settings) -> int:
    return getattr(settings, f"{role}_max_tokens") or LONG_REPLY
