"""The gate on runs or on a comparison, and the files in which CI reads it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from ali_agent.reports import comparison_view, gates, junit
from ali_agent.reports.comparison import Comparison
from ali_agent.reports.experiment import Experiment, grid_of
from ali_agent.reports.experiment.pool import Pool
from ali_agent.reports.files import write_file
from ali_agent.reports.limits import Check, Limits
from ali_agent.reports.markdown import markdown
from ali_agent.reports.view import Block, View, view_of
from ali_agent.reports.wording import names
from ali_agent.runs import Job, Run
from ali_agent.runs.cells import POOLED
from ali_agent.runs.labels import Labels


class RunsGate:
    """The checks that `flags` ask for, on one run or several. `flags` may hold other keys too.

    Under `resumed`, each run's own gate supplies the limits that `flags` leave out.
    """

    def __init__(self, runs: Sequence[Run], flags: Mapping[str, Any]) -> None:
        self._flags, given = flags, Limits.of(flags).given()
        self._named = [(run, view_of(run), name) for run, name in zip(runs, names(runs), strict=True)]
        self._own = [
            _checks(run, view, Limits.of(run.gate | given if flags.get("resumed") else given))
            for run, view, _ in self._named
        ]
        self.checks = [
            replace(check, name=f"{name}: {check.name}") if len(runs) > 1 else check
            for (_, _, name), checks in zip(self._named, self._own, strict=True)
            for check in checks
        ]

    def summary(self) -> dict[str, Any]:
        """What `--json` prints. A grid's also has its main table, and its targets on the pooled scenarios."""
        runs, summaries = [run for run, _, _ in self._named], self.summaries()
        if len(runs) == 1:
            return summaries[0]
        whole = {"format": 1, "complete": all(run.complete for run in runs), "runs": summaries}
        if grid_of(runs):
            experiment = Experiment(runs)
            replays = [summary for summary in summaries if summary["kind"] == POOLED]
            pool = Pool.of(experiment)
            whole["runs"] = [summary for summary in summaries if summary["kind"] != POOLED]
            whole["table"] = [entry.summary() for entry in experiment.entries()]
            whole["pooled"] = pool and {**pool.summary(), "runs": replays}
        return whole | gates.gate_json(self.checks)

    def summaries(self) -> list[dict[str, Any]]:
        """Each run's JSON, with its own part of the gate."""
        return [
            {"folder": str(run.folder), **view.summary(run), **gates.gate_json(checks)}
            for (run, view, _), checks in zip(self._named, self._own, strict=True)
        ]

    def write_files(self, title: str, blocks: Iterable[Block]) -> None:
        tests = chain.from_iterable(
            junit.run_tests(*view.gated(run), name) for run, view, name in self._named
        )
        _write_files(self._flags, title, [*blocks, *gates.tables(self.checks)], tests, self.checks)


def keep_gate(job: Job, flags: Mapping[str, Any], *, resumed: bool = False) -> None:
    """Has the job's run store the gate that `flags` set, over any that it had."""
    if Limits.of(flags) and not resumed:
        job.put_under_gate()
    labels = {"labels": str(flags["labels"].path.absolute())} if flags.get("labels") else {}
    job.gate = {**job.gate, **Limits.of(flags).given(), **labels}


def resumed_gate(runs: Sequence[Run], flags: Mapping[str, Any]) -> dict[str, Any]:
    """`flags`, with the gate and the labels that `runs` were started with. Call it before they go on."""
    kept = next((run.gate["labels"] for run in runs if "labels" in run.gate), None)
    if labels := flags.get("labels") or (kept and Labels.read(kept)):
        labels.tie_to(runs)
    return {**flags, "labels": labels, "resumed": True}


def _checks(run: Run, view: View, limits: Limits) -> list[Check]:
    own = view.conditions(run) if limits else {}
    checks = gates.rate_checks(*view.gated(run), limits)
    return [*checks, *(Check(name, not why, why or "it is so") for name, why in own.items())]


def gate_comparison(comparison: Comparison, flags: Mapping[str, Any]) -> list[Check]:
    """Makes the checks that `flags` ask for, and writes their files."""
    checks = list(gates.regression_checks(comparison, Limits.of(flags)))
    blocks = comparison_view.blocks(comparison, checks)
    _write_files(flags, comparison.title, blocks, junit.regression_tests(comparison), checks)
    return checks


def _write_files(
    flags: Mapping[str, Any],
    title: str,
    blocks: Iterable[Block],
    tests: Iterable[junit.Test],
    checks: Sequence[Check],
) -> None:
    if flags.get("junit"):
        write_file(flags["junit"], junit.junit(junit.with_gate(tests, checks)))
    if flags.get("markdown"):
        write_file(flags["markdown"], markdown(title, blocks))
