"""Runs one item at a time for a job, in this process or on a Ray worker."""

from ali_agent.context import Context, Services
from ali_agent.errors import ModelError
from ali_agent.models import Ledger, Models
from ali_agent.runs.job import Item, Job, Record


class Worker:
    def __init__(self, job: Job, ledger: Ledger) -> None:
        self.job = job
        self.services = Services(job.settings, Models(job.settings, ledger))
        self.context = Context.of(job.settings, self.services)

    def check(self) -> None:
        """Raise InputError now for what would fail later."""
        models = [self.services.models[role] for role in sorted(self.job.roles())]
        for model in sorted(models, key=lambda model: model.spec.startswith("hf:")):  # These may download.
            model.check()
        self.job.check(self.context)
        if self.job.uses_memory():
            _ = self.services.memory

    def describe(self) -> dict[str, dict[str, str]]:
        """The models that are in use, by role."""
        models = self.services.models
        return {m.role: m.describe() for m in (models.target, models.controller, models.judge) if m.opened}

    def run(self, item: Item, memory_before: float | None) -> Record:
        self.services.memory_before = memory_before
        try:
            return self.job.run_item(item, self.context)
        except ModelError as error:
            return self.job.failed(item, str(error))

    def close(self) -> None:
        self.services.close()
