"""The files for a paper: tables as LaTeX and Markdown, and figures."""

from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path

from ali_agent.errors import InputError
from ali_agent.installs import require
from ali_agent.reports.blocks import Bars, Block, Scatter, Table, flattened
from ali_agent.reports.experiment import Experiment, grid_of
from ali_agent.reports.experiment.tables import tables
from ali_agent.reports.files import write_file
from ali_agent.reports.latex import latex
from ali_agent.reports.markdown import markdown
from ali_agent.reports.wording import as_table
from ali_agent.runs import Run
from ali_agent.runs.kinds import kind_of
from ali_agent.text import printable


def main_tables(runs: Sequence[Run]) -> list[Table]:
    """The paper's table for several runs that were started apart. A grid's summary has it already."""
    own = [run for run in runs if kind_of(run).holds_cases]
    return tables(Experiment(own))[:1] if len(own) > 1 and not grid_of(runs) else []


def write_latex(runs: Sequence[Run], others: Iterable[Block], path: Path) -> None:
    """`others` are the blocks of those runs that hold no cases. Their tables and charts are written too."""
    experiment = Experiment(runs)
    plain = (as_table(block) if isinstance(block, Bars | Scatter) else block for block in flattened(others))
    own = tables(experiment) if experiment.cells else []
    write_file(path, latex([*own, *(block for block in plain if isinstance(block, Table))]))


def write_figures(runs: Sequence[Run], folder: Path) -> None:
    if not (experiment := Experiment(runs)).cells:
        raise InputError(
            "--figures draws runs of cases, such as those of `run` and `replay`. These have none."
        )
    require("matplotlib")
    from ali_agent.reports.experiment.figures import figure_files

    for name, data in figure_files(experiment).items():
        _replace(folder / name, data)


def publish_grid(runs: Sequence[Run]) -> list[str]:
    """Leaves a finished grid's tables and figures in its folder. Returns lines for the user."""
    if not (folder := grid_of(runs)) or not all(run.complete for run in runs):
        return []
    own = tables(Experiment(runs))
    _replace(folder / "tables.tex", latex(own))
    _replace(folder / "tables.md", markdown("Results", own))
    written = printable(f"Tables: {folder / 'tables.md'} and {folder / 'tables.tex'}")
    if not find_spec("matplotlib"):
        return [written, "There are no figures, since matplotlib is not installed."]
    if (folder / "figures").is_symlink():
        raise InputError(f"{folder / 'figures'} is a link, so the figures are not written there.")
    write_figures(runs, folder / "figures")
    return [written, printable(f"Figures: {folder / 'figures'}")]


def _replace(path: Path, content: str | bytes) -> None:
    if path.is_symlink():  # In someone else's folder it may point at any file of the user's.
        path.unlink()
    write_file(path, content)
