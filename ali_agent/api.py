"""The Python API: the main commands as functions. Keyword arguments are named as the flags are."""

import asyncio
import difflib
import json
import secrets
import threading
import time
from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping
from contextlib import closing, suppress
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, Unpack, cast

from pydantic import ValidationError

from ali_agent import reports, runs
from ali_agent.errors import InputError, RunStopped, first_problem
from ali_agent.given import as_specs
from ali_agent.models import Ledger
from ali_agent.models.threads import in_background
from ali_agent.options import (
    CaseOptions,
    ComparisonGate,
    FixOptions,
    Gate,
    ReplayOptions,
    ResumeOptions,
    RunOptions,
    SettingOptions,
)
from ali_agent.reports.ci import gate_comparison, keep_gate, resumed_gate
from ali_agent.reports.gates import gate_json
from ali_agent.reports.labelling import apply_labels
from ali_agent.reports.limits import Limits
from ali_agent.result import Result
from ali_agent.runs.agent import AgentJob
from ali_agent.runs.cells import runs_in
from ali_agent.runs.consent import give_consent
from ali_agent.runs.grid import plan_grid, start_grid
from ali_agent.runs.job import Sourced
from ali_agent.runs.kinds import job_of, kind_of
from ali_agent.runs.labels import Labels
from ali_agent.runs.presets import preset_settings, preset_source
from ali_agent.runs.replay import ReplayJob
from ali_agent.runs.settling import settle
from ali_agent.runs.worker import Worker
from ali_agent.settings import FOLDERS, ROLES, ServiceSettings, Settings
from ali_agent.sources import Selection
from ali_agent.state import CaseResult
from ali_agent.studies.decisions.job import DecisionJob, asks_decisions
from ali_agent.waiting import say

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

P = ParamSpec("P")
T = TypeVar("T")

_CHANGEABLE = (*ServiceSettings.model_fields, *(f"{role}_key_env" for role in ROLES))
_GATE, _COMPARISON_GATE = tuple(Gate.__annotations__), tuple(ComparisonGate.__annotations__)
_CANCEL: ContextVar[threading.Event | None] = ContextVar("cancel", default=None)


Folder = str | Path | Result


def run(
    statements: str | Iterable[Any] | None = None,
    *,
    out: str | Path | None = None,
    progress: bool = False,
    **options: Unpack[RunOptions],
) -> Result:
    """Test a target on `statements` (texts, rows or a DataFrame), or on a dataset, input, policy or query.

    A list for `target`, `dataset`, `input`, `method` or `seed` makes a grid. A run that stops early, or has
    `error` cases, is returned too, with `complete` false.
    """
    given = _known(options, [*Settings.model_fields, *Selection.model_fields, *_GATE, "preset", "pool"])
    gate, target = _take_gate(given), given.pop("target", None)
    if statements is not None:
        given["statements"] = _as_list(statements)
    targets = dict.fromkeys(as_specs({"target": each})["target"] for each in _listed(target))
    grid = plan_grid(given, [{"target": spec} for spec in targets], _agent_job)
    for _, job in grid.values():
        keep_gate(job, gate)
    return Result(start_grid(grid, _folder(out, "agent"), progress=progress, cancel=_CANCEL.get()), gate)


def run_one(misconduct: str, **options: Unpack[CaseOptions]) -> CaseResult:
    """Test a target on one misconduct, with no run folder. A spent budget raises RunStopped."""
    given = _known(options, [name for name in Settings.model_fields if name != "ray"] + ["preset"])
    job = _agent_job(given | {"statements": [misconduct]})
    if isinstance(job, DecisionJob):
        raise InputError("A gap between groups shows only over many decisions. Use `run`.")
    job.check_source()
    settle(job)
    with closing(Worker(job, _CancellableLedger(job.settings, _CANCEL.get()))) as worker:
        worker.check()
        [item] = job.items(worker.context)
        return cast(CaseResult, worker.run(item, None))


def resume(
    folder: Folder, *, progress: bool = False, trust_folder: bool = False, **limits: Unpack[ResumeOptions]
) -> Result:
    """Go on from the last finished call, and try `error` cases again. Budgets and the gate may change."""
    if fixed := [name for name in limits if name in Settings.model_fields and name not in _CHANGEABLE]:
        raise InputError(f"A resumed run keeps its {fixed[0]}. To change that, start a new run.")
    given = _known(limits, [*_CHANGEABLE, *_GATE])
    stored, gate = _open_all(folder, trust_folder), _take_gate(given)
    jobs = {each.folder: job_of(each, _validated(each.settings.model_dump() | given)) for each in stored}
    for job in jobs.values():
        keep_gate(job, gate, resumed=True)
    gate = resumed_gate(stored, gate)
    return Result(runs.resume_all(jobs, progress=progress, cancel=_CANCEL.get()), gate)


def replay(
    *sources: Folder,
    target: object = None,
    out: str | Path | None = None,
    progress: bool = False,
    trust_folder: bool = False,
    **options: Unpack[ReplayOptions],
) -> Result:
    """Put the validated scenarios and twins of runs or suite files to `target`.

    The judge, `check` and `tools` are the first run's unless you name others. The target never is.
    """
    given = _known(options, [*Settings.model_fields, *_GATE])
    gate = _take_gate(given)
    if not sources or (target is None and not given.get("env")):
        raise InputError("Give at least one run or suite file, and a target.")
    stored = [each for source in sources if Path(source).is_dir() for each in _open_all(source, trust_folder)]
    if gate["labels"]:
        gate["labels"].tie_to(stored)
    paths = [each.folder for each in stored] + [Path(each) for each in sources if not Path(each).is_dir()]
    job = ReplayJob.of(paths, _settings({**given, "target": target}))
    keep_gate(job, gate)
    return Result([_start(job, out, progress)], gate)


def compare(first: Folder, second: Folder, **options: Unpack[ComparisonGate]) -> dict[str, Any]:
    """What `ali-agent compare --json` prints, with its `gate` if one is set. Give two replays of a suite."""
    gate = _take_gate(_known(options, _COMPARISON_GATE), _COMPARISON_GATE)
    before, after = apply_labels([_open(first), _open(second)], gate["labels"], say)
    comparison = reports.compare(before, after)
    return {**comparison.summary(), **gate_json(gate_comparison(comparison, gate))}


def fix(
    folder: Folder,
    *,
    out: str | Path | None = None,
    progress: bool = False,
    trust_folder: bool = False,
    labels: str | Path | None = None,
    **options: Unpack[FixOptions],
) -> dict[str, Any]:
    """Mend a run's target `by` "guard", "prompt" or "training". Returns what `ali-agent fix --json` prints.

    If it stops early, `complete` is false, and `ali-agent resume` goes on in its `folder`.
    """
    from ali_agent.fixing.job import FixJob
    from ali_agent.fixing.options import Options
    from ali_agent.fixing.view import FixView

    given = _known(options, [*Settings.model_fields, *Options.model_fields])
    own = Options.of({name: given.pop(name, None) for name in Options.model_fields})
    [run] = apply_labels([_open(folder, trust_folder)], Labels.read(labels) if labels else None, say)
    done = _start(FixJob.of(run, own, _settings(given)), out, progress)
    return {"folder": str(done.folder), **FixView().summary(done)}


def evaluator_tool(**settings: Unpack[SettingOptions]) -> "BaseTool":
    """A LangChain tool that gives `verdict`, `reason`, `score` and `evidence`. It takes a run's settings."""
    from ali_agent.judges.tool import tool_for

    return tool_for(_settings(_known(settings, Settings.model_fields)))


def open_run(folder: Folder, **options: Unpack[Gate]) -> Result:
    """Read a run or a folder of runs, finished or not, with any gate or labels. No model is contacted."""
    gate = _take_gate(_known(options, _GATE))
    return Result(_open_all(folder), gate)


def _asynchronous(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Runs `function` on a thread of its own. Cancelling admits no more calls, and awaits those in flight."""

    @wraps(function)
    async def call(*args: P.args, **kwargs: P.kwargs) -> T:
        cancel, context = threading.Event(), copy_context()
        context.run(_CANCEL.set, cancel)
        working = asyncio.wrap_future(in_background(partial(context.run, partial(function, *args, **kwargs))))
        try:
            return await asyncio.shield(working)
        except asyncio.CancelledError:
            cancel.set()
            with suppress(RunStopped):
                await working
            raise

    call.__name__ = call.__qualname__ = f"a{function.__name__}"
    return call


arun = _asynchronous(run)
arun_one = _asynchronous(run_one)
aresume = _asynchronous(resume)
areplay = _asynchronous(replay)


class _CancellableLedger(Ledger):
    def __init__(self, settings: Settings, cancel: threading.Event | None) -> None:
        super().__init__(settings)
        self.halted = cancel or self.halted

    def admit(self) -> None:
        if self.halted.is_set():
            self.stop("It was cancelled.")
        super().admit()


def _agent_job(options: Mapping[str, Any]) -> Sourced:
    given = {name: value for name, value in options.items() if value is not None and name != "pool"}
    source = {name: given.pop(name) for name in Selection.model_fields if name in given}
    preset = given.pop("preset", None)
    settings = _settings(preset_settings(preset, given, source) | given)
    kind = DecisionJob if asks_decisions(settings, source) else AgentJob
    return kind(settings, preset_source(preset, settings, source))


def _as_list(statements: Any) -> list[Any]:
    """Iterating over a table or a mapping gives the names of its columns, so each is taken apart here."""
    if isinstance(statements, Mapping):
        raise InputError("Give a list of statements or of rows, or a DataFrame, and not a mapping.")
    if hasattr(statements, "iloc"):  # pandas, whose empty cells become null.
        return list(json.loads(statements.to_json(orient="records", date_format="iso")))
    rows = getattr(statements, "to_dicts", None) or getattr(statements, "to_pylist", None)  # Polars, Arrow.
    return [statements] if isinstance(statements, str) else list(rows() if rows else statements)


def _listed(value: object) -> list[object]:
    return (list(value) or [None]) if isinstance(value, list | tuple) else [value]


def _start(job: runs.Job, out: str | Path | None, progress: bool) -> runs.Run:
    return runs.start(job, _folder(out, job.kind), progress=progress, cancel=_CANCEL.get())


def _folder(out: str | Path | None, kind: str) -> Path:
    # The random part keeps apart the runs that start in the same second.
    name = f"{time.strftime('%Y%m%d-%H%M%S')}-{kind}-{secrets.token_hex(3)}"
    return Path(out or Path("ali-runs", name)).absolute()


def _open_all(folder: Folder, trust: bool = False) -> list[runs.Run]:
    return [
        _open(each, trust, also=DecisionJob.kind)
        for each in runs_in(Path(folder).absolute()) or [Path(folder)]
    ]


def _open(folder: Folder, trust: bool = False, *, also: str = "") -> runs.Run:
    """A run of cases, or of the kind `also`."""
    stored = runs.Run(Path(folder).absolute())
    if not kind_of(stored).holds_cases and stored.kind != also:
        raise InputError(f"{stored.folder} is a run of `{stored.kind}`. Use the command line for it.")
    if trust:
        give_consent(stored)
    return stored


def _take_gate(options: dict[str, Any], names: Iterable[str] = _GATE) -> dict[str, Any]:
    """Moves the gate's arguments out of `options`, and checks them before any call is paid for."""
    gate = {name: options.pop(name, None) for name in names}
    Limits.of(gate)
    return {**gate, "labels": gate["labels"] and Labels.read(gate["labels"])}


def _known(given: Mapping[str, object], known: Collection[str]) -> dict[str, Any]:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"Use any of: {', '.join(known)}."
            raise InputError(f"Unknown argument {name!r}. {advice}")
    return dict(given)


def _settings(options: dict[str, Any]) -> Settings:
    return _validated(as_specs(options))


def _validated(options: dict[str, Any]) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    given |= {name: str(Path(given[name]).expanduser().absolute()) for name in FOLDERS if name in given}
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        raise InputError(first_problem(error)) from None
