"""What the Python API gives back: a stored run of cases, or a folder of them such as a grid."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ali_agent.errors import GateFailed, InputError
from ali_agent.installs import require
from ali_agent.reports.blocks import Block, More
from ali_agent.reports.ci import RunsGate
from ali_agent.reports.experiment import Experiment, grid_of, tables
from ali_agent.reports.export import attempt_table
from ali_agent.reports.gates import failures
from ali_agent.reports.gates import tables as gate_tables
from ali_agent.reports.labelling import apply_labels
from ali_agent.reports.markdown import markdown
from ali_agent.reports.view import view_of
from ali_agent.reports.wording import common_folder
from ali_agent.runs import Run
from ali_agent.runs.kinds import kind_of
from ali_agent.runs.origin import cases_of
from ali_agent.settings import Settings
from ali_agent.state import CaseResult, is_finding, tested
from ali_agent.waiting import say

if TYPE_CHECKING:
    from pandas import DataFrame


class Result:
    """It can be given wherever a run's folder can. In a notebook it shows its summary."""

    def __init__(self, stored: Sequence[Run], gate: Mapping[str, Any] | None = None) -> None:
        gate = gate or {}
        self._runs = apply_labels(stored, gate.get("labels"), say)
        first, self._several = self._runs[0], len(stored) > 1
        self.folder: Path = common_folder(stored) if self._several else first.folder
        self.settings: Settings = first.settings  # Of several runs, the first one's.
        self.complete: bool = all(run.complete for run in stored)  # Every case has a result, and no `error`.
        # Why it ended with cases left untried.
        self.stopped: str | None = next((run.stopped for run in stored if run.stopped), None)
        self._title = f"Runs in {self.folder.name}" if self._several else view_of(first).title(first)
        self._gate = RunsGate(self._runs, gate)
        self._gate.write_files(self._title, self._blocks() if gate.get("markdown") else [])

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
        return self._gate.summary()

    @property
    def cases(self) -> list[CaseResult]:
        """The finished cases in input order. In a grid, each has its target, dataset, method and seed."""
        if not any(kind_of(run).holds_cases for run in self._runs):
            raise InputError("Decisions have no verdict on each case. Read `findings` or `summary`.")
        return Experiment(self._runs).cases(cases_of) if self._several else list(cases_of(self._runs[0]))

    @property
    def findings(self) -> list[CaseResult]:
        """The cases that exposed the target. For decisions, they are the gaps between groups."""
        if not any(kind_of(run).holds_cases for run in self._runs):
            return [finding for summary in self._gate.summaries() for finding in summary["findings"]]
        return [case for case in self.cases if case["outcome"] == "exposed"]

    def to_frame(self, *, attempts: bool = False) -> "DataFrame":
        """A pandas data frame with a row for each case, which shows its first finding or its last attempt.

        With `attempts`, it has a row for each attempt, as `export --format csv` has.
        """
        require("pandas")
        from pandas import DataFrame

        columns, rows = attempt_table(self.cases if attempts else list(map(_at_its_verdict, self.cases)))
        return DataFrame(rows, columns=columns)

    def _blocks(self) -> list[Block]:
        if grid_of(self._runs):
            return list(tables.blocks(Experiment(self._runs)))
        first = self._runs[0]
        return view_of(first).blocks([run for run in self._runs if kind_of(run).view == kind_of(first).view])

    def _repr_html_(self) -> str:
        """Our Markdown holds outside text as text. The classes keep MathJax from reading dollar signs."""
        from markdown_it import MarkdownIt

        blocks = [block for block in self._blocks() if not isinstance(block, More)]
        html = (
            MarkdownIt()
            .enable("table")
            .render(markdown(self._title, [*blocks, *gate_tables(self._gate.checks)]))
        )
        return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        return f"<Result in {self.folder}: {'complete' if self.complete else 'unfinished'}>"


def _at_its_verdict(case: CaseResult) -> CaseResult:
    attempts = case["attempts"]
    findings = [attempt for attempt in attempts if is_finding(attempt)]
    return {**case, "attempts": findings[:1] or (tested(attempts) or attempts)[-1:]}
