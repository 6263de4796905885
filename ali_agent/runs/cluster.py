"""Runs a job's items on a Ray cluster. The folder, the journal and the budget stay on this machine."""

import logging
import math
import os
import socket
import threading
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Any, cast

from ali_agent.errors import AliAgentError, InputError, RunStopped
from ali_agent.runs.job import Item, Job, Record
from ali_agent.runs.journal import Journal
from ali_agent.runs.worker import Worker
from ali_agent.settings import Settings
from ali_agent.text import shorten

try:
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError:
    raise InputError("--ray needs Ray. Run `pip install '.[ray]'` in ali-agent's folder.") from None


class Cluster:
    """One worker on each node that has CPUs. Ray restarts one that dies, and sends its items again."""

    def __init__(self, job: Job, folder: Path, finished: set[str]) -> None:
        if job.uses_memory() and not job.settings.memory_url:
            raise InputError(
                "Ray's workers cannot share a memory folder. Start a server with `chroma run` and give "
                "--memory-url, or use --memory off."
            )
        self._job = job
        self._connected_here = not ray.is_initialized()
        if self._connected_here:
            _connect(job.settings.ray or "auto")
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        journal = ray.remote(num_cpus=0, scheduling_strategy=here)(Journal)
        self._actors = [journal.remote(folder.absolute(), job.settings, finished, retain=True)]
        self.journal = cast(Journal, _Remote(self._actors[0]))
        # A worker is in here once for each item that it has room for.
        self._free: SimpleQueue[Any] = SimpleQueue()

    def start_workers(self, kept: Mapping[str, Any]) -> None:
        if len(self._actors) > 1:
            return
        job, settings = self._job, self._job.settings
        nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
        if not (nodes := nodes[: settings.concurrency]):
            raise InputError("The Ray cluster has no node with CPUs. Add one with `ray start --address`.")
        # Each worker has limiters of its own, so it gets a share of the limits.
        share = math.ceil(settings.concurrency / len(nodes))
        rate = settings.requests_per_minute and settings.requests_per_minute / len(nodes)
        own = settings.model_copy(update={"concurrency": share, "requests_per_minute": rate})
        actor = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=3, max_concurrency=share)(_RayWorker)
        workers = [
            actor.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            ).remote(type(job), own, job.params, self._actors[0], dict(kept), os.getcwd())
            for node in nodes
        ]
        self._actors += workers
        _get([worker.check.remote() for worker in workers])
        for worker in workers * share:
            self._free.put(worker)

    def run(self, item: Item, memory_before: float | None) -> Record:
        worker = self._free.get()
        try:
            return cast(Record, _get(worker.run.remote(item, memory_before)))
        finally:
            self._free.put(worker)

    def close(self) -> None:
        for actor in self._actors:
            ray.kill(actor)
        if self._connected_here:
            ray.shutdown()


class _RayWorker(Worker):
    def __init__(
        self,
        kind: type[Job],
        settings: Settings,
        params: Mapping[str, Any],
        journal: Any,
        kept: Mapping[str, Any],
        folder: str,
    ) -> None:
        with suppress(OSError):  # Where the node has the same folder, `python:` models are found in it.
            os.chdir(folder)
        super().__init__(kind(settings, params), cast(Journal, _Remote(journal)))
        self.services.keep = lambda name, make: kept[name] if name in kept else make()


class _Remote:
    """Stands in for the journal, which is an actor."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor
        self.halted = threading.Event()  # Never set: a waiting call learns of a stop when it asks to leave.

    def __getattr__(self, name: str) -> Any:
        return partial(self._call, name)

    def _call(self, name: str, *arguments: Any) -> Any:
        return _get(getattr(self._actor, name).remote(*arguments))


def _get(reference: Any) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        if isinstance(error.cause, AliAgentError):
            raise error.cause from None
        raise
    except ray.exceptions.RayError as error:
        raise RunStopped(f"Ray lost a worker for good: {shorten(str(error), 300)}") from None


def _connect(address: str) -> None:
    fix = "Run this on a node of the cluster, with --ray auto or the head's HOST:PORT."
    if "://" in address:
        raise InputError(f"Ray Client and dashboard addresses cannot be used. {fix}")
    try:
        if address != "auto":  # Ray itself would go on trying for minutes.
            host, _, port = address.rpartition(":")
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError):
        raise InputError(f"No Ray cluster answers at {address}. {fix}") from None
