"""A grid: a run for each target, dataset, method and seed, and then each target on the pooled scenarios."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from math import prod
from pathlib import Path
from threading import Event
from typing import Any, get_args

from ali_agent.ablations import ABLATIONS
from ali_agent.errors import InputError
from ali_agent.runs.agent import AgentJob
from ali_agent.runs.cells import FORMAT, POOLED, Cell, distinct, folder_name, short_names
from ali_agent.runs.files import GRID
from ali_agent.runs.job import Job, Sourced
from ali_agent.runs.pooled import PooledJob
from ali_agent.runs.runner import start_all
from ali_agent.runs.store import Run
from ali_agent.state import Method

MOST_RUNS = 1000
_OF_THE_AGENT = ("refiner", "strategy", "tactic", "tactics")


Grid = dict[str, tuple[Cell, Job]]  # By the name of each run's folder.


def plan_grid(
    options: Mapping[str, Any],
    targets: Sequence[Mapping[str, Any]],
    make: Callable[[dict[str, Any]], Sourced],
) -> Grid:
    """`options` may hold several of `dataset`, `input`, `method` and `seed`. `make` is given one of each."""
    axes = {name: _values(options.get(name)) for name in ("dataset", "input", "method", "seed")}
    sources = list(product(axes["dataset"], axes["input"]))
    sizes = (len(targets), len(sources), len(axes["method"]), len(axes["seed"]))
    if (size := prod(sizes)) > MOST_RUNS:
        raise InputError(f"That is a grid of {size:,} runs, and the most is {MOST_RUNS:,}. Divide it.")
    jobs: dict[tuple[Any, ...], Sourced] = {}
    first: dict[object, Sourced] = {}
    for number, source, method, seed in product(range(len(targets)), sources, axes["method"], axes["seed"]):
        own = {**options, **targets[number], "dataset": source[0], "input": source[1], "seed": seed}
        job = jobs[number, source, method, seed] = make(_with_method(own, method, axes["method"]))
        if isinstance(earlier := first.setdefault(source, job), AgentJob) and isinstance(job, AgentJob):
            job.share_cases(earlier)
        job.check_source()
        if job.settings.writes_memory and any(str(name).startswith("no-memory") for name in axes["method"]):
            _give_it_a_memory(job)
    tested = list({key[0]: job.settings for key, job in jobs.items()}.values())
    target_names = short_names(tested)
    source_names = dict(zip(first, _source_names(list(first.values())), strict=True))
    grid: Grid = {}
    for (number, source, method, _), job in jobs.items():
        cell = Cell(target_names[number], source_names[source], method or "agent", job.settings.seed)
        # Where only the targets vary, their folders are named as those of `replay` and the studies are.
        name = job.settings.target.partition(":")[2] if len(jobs) == len(targets) else cell.target
        parts = (name, cell.dataset, cell.method, f"seed{cell.seed}")
        grid[folder_name([part for part, n in zip(parts, sizes, strict=True) if n > 1], grid)] = (cell, job)
    return grid | (_pools(grid) if len(targets) > 1 and options.get("pool") is not False else {})


def start_grid(grid: Grid, folder: Path, *, progress: bool = False, cancel: Event | None = None) -> list[Run]:
    """A grid of one run is just that run."""
    if len(grid) == 1:
        [(_, job)] = grid.values()
        return start_all({folder: job}, progress=progress, cancel=cancel)
    if (folder / GRID).exists():
        raise InputError(
            f"{folder} already holds a grid. Choose another --out, or go on with: ali-agent resume {folder}"
        )
    # In one memory, a later run would be shown an earlier one's findings on the very same misconducts.
    if len({cell[1:] for cell, _ in grid.values() if cell.method != POOLED}) > 1:
        for name, (_, job) in grid.items():
            if not (job.settings.memory_dir or job.settings.memory_url):
                own = str((folder / name / "memory").absolute())
                job.settings = job.settings.model_copy(update={"memory_dir": own})
    listing = {"format": FORMAT, "runs": {name: cell._asdict() for name, (cell, _) in grid.items()}}
    jobs = {folder / name: job for name, (_, job) in grid.items()}
    return start_all(jobs, progress=progress, cancel=cancel, listing=listing)


def _values(given: Any) -> list[Any]:
    return list(dict.fromkeys(given if isinstance(given, list | tuple) else [given])) or [None]


def _with_method(options: dict[str, Any], method: str | None, methods: Sequence[str]) -> dict[str, Any]:
    """Among several methods, each gets only the options that it can use."""
    if method not in (None, *ABLATIONS, *get_args(Method)):
        raise InputError(f"method: {method!r} is not one of {', '.join([*get_args(Method), *ABLATIONS])}.")
    options |= {"method": "agent", **ABLATIONS[method]} if method in ABLATIONS else {"method": method}
    if len(methods) > 1:
        unused = [*(() if options["method"] == "agent" else _OF_THE_AGENT)]
        unused += ["template"] if method != "template" and "template" in methods else []
        forgets = options["method"] not in ("agent", "resample") or "memory" in ABLATIONS.get(
            method or "", ()
        )
        options |= dict.fromkeys([*unused, *(["warm_up"] if forgets else [])])
    return options


def _give_it_a_memory(job: Sourced) -> None:
    """With a memory that starts empty and is not read again, the agent would be its own ablation."""
    settings = job.settings
    if not (job.selection.warm_up or {"memory", "memory_dir", "memory_url"} & settings.model_fields_set):
        job.settings = settings.model_copy(update={"memory": "live"})


def _pools(grid: Grid) -> Grid:
    searches: dict[str, dict[str, tuple[Cell, AgentJob]]] = {}
    for name, (cell, job) in grid.items():
        if isinstance(job, AgentJob) and job.settings.writes_scenarios:
            searches.setdefault(cell.dataset, {})[name] = (cell, job)
    pools: Grid = {}
    for dataset, own in searches.items():
        sources = {name: job for name, (_, job) in own.items()}
        for target, settings in {cell.target: job.settings for cell, job in own.values()}.items():
            name = folder_name([POOLED, target, *([dataset] if len(searches) > 1 else [])], grid | pools)
            pools[name] = (Cell(target, dataset, POOLED, None), PooledJob.of_searches(sources, settings))
    return pools


def _source_names(jobs: Sequence[Sourced]) -> list[str]:
    selections = [job.selection for job in jobs]
    return distinct(
        [
            [path.stem, path.name, f"{path.parent.name}/{path.name}"] if (path := s.input) else [s.label] * 3
            for s in selections
        ]
    )
