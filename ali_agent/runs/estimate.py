"""The most calls that a job can make, worked out without making any."""

from collections import Counter
from contextlib import closing
from typing import NamedTuple

from ali_agent.errors import InputError, RunStopped
from ali_agent.models import Ledger, Role
from ali_agent.runs.job import Job
from ali_agent.runs.worker import Worker


class Estimate(NamedTuple):
    items: int
    most_calls: dict[Role, int]


def estimate(job: Job) -> Estimate:
    """Warm-up items count too. Retries do not."""
    ledger = Ledger(job.settings)
    ledger.stop("A dry run makes no calls.")
    with closing(Worker(job, ledger)) as worker:
        try:
            items = [*job.planned_items(worker.context), *job.warm_up_items()]
        except RunStopped:
            raise InputError(
                "A model writes this run's cases, so a dry run cannot count them. Bound it with --max-calls."
            ) from None
    calls: Counter[Role] = Counter()
    for item in items:
        calls.update(job.most_calls(item))
    return Estimate(len(items), {role: calls[role] for role in ("controller", "target", "judge")})
