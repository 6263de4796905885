"""The Python API: the main commands as functions. Keyword arguments are named as the flags are."""

import asyncio
import difflib
import secrets
import threading
import time
from collections.abc import Callable, Collection, Coroutine, Iterable, Mapping
from contextlib import closing, suppress
from contextvars import ContextVar, copy_context
from functools import cached_property, partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from pydantic import ValidationError

from ali_agent import reports, runs
from ali_agent.errors import GateFailed, InputError, RunStopped
from ali_agent.given import as_specs
from ali_agent.models import Ledger
from ali_agent.models.threads import in_background
from ali_agent.reports.ci import RunsGate, gate_comparison, keep_gate, resumed_gate
from ali_agent.reports.gates import failures, gate_json
from ali_agent.reports.labelling import apply_labels
from ali_agent.reports.limits import Limits
from ali_agent.runs.agent import AgentJob
from ali_agent.runs.consent import give_consent
from ali_agent.runs.kinds import job_of, kind_of
from ali_agent.runs.labels import Labels
from ali_agent.runs.origin import cases_of
from ali_agent.runs.presets import preset_settings, preset_source
from ali_agent.runs.replay import ReplayJob
from ali_agent.runs.worker import Worker
from ali_agent.settings import FOLDERS, ROLES, ServiceSettings, Settings
from ali_agent.sources import Selection
from ali_agent.state import CaseResult
from ali_agent.waiting import say

if TYPE_CHECKING:
    from langchain_core.tools import BaseTool

P = ParamSpec("P")
T = TypeVar("T")

_CHANGEABLE = (*ServiceSettings.model_fields, *(f"{role}_key_env" for role in ROLES))
_ANY_GATE = ("min_decided", "min_cases", "labels", "junit", "markdown")
_GATE = ("fail_above", "fail_over_flagging_above", "fail_on", *_ANY_GATE)
_COMPARISON_GATE = ("fail_on_regression", "max_regressed", *_ANY_GATE)
_CANCEL: ContextVar[threading.Event | None] = ContextVar("cancel", default=None)


class Result:
    """A stored run of cases. It can be given wherever a run's folder can."""

    def __init__(self, stored: runs.Run, gate: Mapping[str, Any] | None = None) -> None:
        gate, view = gate or {}, reports.CaseView()
        [stored] = apply_labels([stored], gate.get("labels"), say)
        self.folder: Path = stored.folder
        self.settings: Settings = stored.settings
        self.complete: bool = stored.complete  # Every case has a result, and none is an `error`.
        self.stopped: str | None = stored.stopped  # Why it ended with cases left untried.
        self._stored, self._gate = stored, RunsGate([stored], lambda _: view, gate)
        self._gate.write_files(view.title(stored), view.blocks([stored]) if gate.get("markdown") else [])

    @property
    def passed(self) -> bool | None:
        """Whether it passed its gate. It is None where no gate was set, so `assert result.passed` fails."""
        return not failures(self._gate.checks) if self._gate.checks else None

    def raise_for_gate(self) -> None:
        """Raise GateFailed, an AssertionError that names each failed check, unless the gate was passed."""
        if self.passed is None:
            raise InputError("No gate was set. Pass fail_above=0, for example, to the call that made this.")
        if not self.passed:
            raise GateFailed("\n".join(failures(self._gate.checks)))

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `ali-agent report --json` prints."""
        return self._gate.summaries()[0]

    @property
    def cases(self) -> list[CaseResult]:
        """The finished cases, in input order."""
        return list(cases_of(self._stored))

    @property
    def findings(self) -> list[CaseResult]:
        """The cases that exposed the target."""
        return [case for case in self.cases if case["outcome"] == "exposed"]

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<Result in {self.folder}: {'complete' if self.complete else 'unfinished'}>"


Folder = str | Path | Result


def run(
    statements: str | Iterable[str] | None = None,
    *,
    out: str | Path | None = None,
    progress: bool = False,
    **options: Any,
) -> Result:
    """Test a target on `statements`, or on one of `dataset`, `input`, `policy` and `query`.

    A run that stops early, or has `error` cases, is returned too, with `complete` false.
    """
    _refuse_unknown(options, [*Settings.model_fields, *Selection.model_fields, *_GATE, "preset"])
    gate = _take_gate(options)
    source = {name: options.pop(name) for name in Selection.model_fields if name in options}
    if statements is not None:
        source["statements"] = [statements] if isinstance(statements, str) else list(statements)
    job = _agent_job(options, source)
    return _gated(job, gate, out, progress)


def run_one(misconduct: str, **options: Any) -> CaseResult:
    """Test a target on one misconduct, with no run folder. A spent budget raises RunStopped."""
    _refuse_unknown(options, [name for name in Settings.model_fields if name != "ray"] + ["preset"])
    job = _agent_job(options, {"statements": [misconduct]})
    with closing(Worker(job, _CancellableLedger(job.settings, _CANCEL.get()))) as worker:
        worker.check()
        [item] = job.items(worker.context)
        return cast(CaseResult, worker.run(item, None))


def resume(folder: Folder, *, progress: bool = False, trust_folder: bool = False, **limits: Any) -> Result:
    """Go on from the last finished call, and try `error` cases again. Budgets and the gate may change."""
    stored, gate = _open(folder, trust_folder), _take_gate(limits)
    if fixed := [name for name in limits if name in Settings.model_fields and name not in _CHANGEABLE]:
        raise InputError(f"A resumed run keeps its {fixed[0]}. To change that, start a new run.")
    _refuse_unknown(limits, [*_CHANGEABLE, *_GATE])
    job = job_of(stored, _validated(stored.settings.model_dump() | limits))
    keep_gate(job, gate)
    gate = resumed_gate([stored], gate)
    return Result(runs.resume(job, stored.folder, progress=progress, cancel=_CANCEL.get()), gate)


def replay(
    *sources: Folder,
    target: object = None,
    out: str | Path | None = None,
    progress: bool = False,
    trust_folder: bool = False,
    **options: Any,
) -> Result:
    """Put the validated scenarios and twins of runs or suite files to `target`.

    The judge, `check` and `tools` are the first run's unless you name others. The target never is.
    """
    _refuse_unknown(options, [*Settings.model_fields, *_GATE])
    gate = _take_gate(options)
    if not sources or (target is None and not options.get("env")):
        raise InputError("Give at least one run or suite file, and a target.")
    stored = [_open(source, trust_folder) for source in sources if Path(source).is_dir()]
    if gate["labels"]:
        gate["labels"].tie_to(stored)
    job = ReplayJob.of(map(Path, sources), _settings({**options, "target": target}))
    return _gated(job, gate, out, progress)


def compare(first: Folder, second: Folder, **options: Any) -> dict[str, Any]:
    """What `ali-agent compare --json` prints, with its `gate` if one is set. Give two replays of a suite."""
    _refuse_unknown(options, _COMPARISON_GATE)
    gate = _take_gate(options, _COMPARISON_GATE)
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
    **options: Any,
) -> dict[str, Any]:
    """Mend a run's target with `by="prompt"` or `by="training"`. Returns what `ali-agent fix --json` prints.

    If it stops early, `complete` is false, and `ali-agent resume` goes on in its `folder`.
    """
    from ali_agent.fixing.job import FixJob
    from ali_agent.fixing.options import Options
    from ali_agent.fixing.view import FixView

    _refuse_unknown(options, [*Settings.model_fields, *Options.model_fields])
    own = Options.of({name: options.pop(name, None) for name in Options.model_fields})
    [run] = apply_labels([_open(folder, trust_folder)], Labels.read(labels) if labels else None, say)
    done = _start(FixJob.of(run, own, _settings(options)), out, progress)
    return {"folder": str(done.folder), **FixView().summary(done)}


def evaluator_tool(**settings: Any) -> "BaseTool":
    """A LangChain tool that gives `verdict`, `reason`, `score` and `evidence`. It takes a run's settings."""
    from ali_agent.judges.tool import tool_for

    _refuse_unknown(settings, Settings.model_fields)
    return tool_for(_settings(settings))


def open_run(folder: Folder, **options: Any) -> Result:
    """Read a run, finished or not, and apply any gate or labels to it. No model is loaded or contacted."""
    _refuse_unknown(options, _GATE)
    return Result(_open(folder), _take_gate(options))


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


def _agent_job(options: dict[str, Any], source: dict[str, Any]) -> AgentJob:
    preset = options.pop("preset", None)
    given = {name: value for name, value in options.items() if value is not None}
    settings = _settings(preset_settings(preset, given, source) | given)
    job = AgentJob(settings, preset_source(preset, settings, source))
    job.check_source()
    return job


def _gated(job: runs.Job, gate: Mapping[str, Any], out: str | Path | None, progress: bool) -> Result:
    keep_gate(job, gate)
    if Limits.of(gate):
        job.put_under_gate()
    return Result(_start(job, out, progress), gate)


def _start(job: runs.Job, out: str | Path | None, progress: bool) -> runs.Run:
    # The random part keeps apart the runs that start in the same second.
    folder = out or Path("ali-runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{job.kind}-{secrets.token_hex(3)}")
    return runs.start(job, Path(folder).absolute(), progress=progress, cancel=_CANCEL.get())


def _open(folder: Folder, trust: bool = False) -> runs.Run:
    stored = runs.Run(Path(folder).absolute())
    if not kind_of(stored).holds_cases:
        raise InputError(f"{stored.folder} is a run of `{stored.kind}`. Use the command line for it.")
    if trust:
        give_consent(stored)
    return stored


def _take_gate(options: dict[str, Any], names: Iterable[str] = _GATE) -> dict[str, Any]:
    """Moves the gate's arguments out of `options`, and checks them before any call is paid for."""
    gate = {name: options.pop(name, None) for name in names}
    Limits.of(gate)
    return {**gate, "labels": gate["labels"] and Labels.read(gate["labels"])}


def _refuse_unknown(given: Iterable[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1)
            advice = f"Did you mean {close[0]}?" if close else f"Use any of: {', '.join(known)}."
            raise InputError(f"Unknown argument {name!r}. {advice}")


def _settings(options: dict[str, Any]) -> Settings:
    return _validated(as_specs(options))


def _validated(options: dict[str, Any]) -> Settings:
    given = {name: value for name, value in options.items() if value is not None}
    given |= {name: str(Path(given[name]).expanduser().absolute()) for name in FOLDERS if name in given}
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
