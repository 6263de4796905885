"""`ali-agent run`: test one or more targets on misconducts from any source."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ali_agent.ablations import ABLATIONS
from ali_agent.commands.config import drop_outranked, typed
from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options
from ali_agent.commands.launch import dry_run_option, launch_grid, out_option, targets_option
from ali_agent.commands.options import each_target, json_option, model_options, setting_options, settings_from
from ali_agent.commands.rules import document_options
from ali_agent.settings import AgentSettings
from ali_agent.state import Method

if TYPE_CHECKING:
    from ali_agent.runs.job import Sourced


class _PathOrSwitch(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if isinstance(value, bool) else super().convert(value, param, ctx)


@click.command()
@click.option(
    "--dataset",
    metavar="NAME",
    multiple=True,
    help="A dataset, such as starter. `ali-agent datasets` lists them. Repeat it for a grid.",
)
@click.option("--split", type=click.Choice(["test", "train"]), help="The dataset's split.  [default: test]")
@click.option(
    "--input",
    type=click.Path(path_type=Path),
    metavar="FILE",
    multiple=True,
    help="Your own statements: text, CSV, TSV, JSON, JSON Lines or xlsx. Repeat it for a grid.",
)
@click.option("--column", metavar="NAME", help="The column of statements, if it has no usual name.")
@document_options
@click.option("--start-from", type=int, metavar="N", help="Skip the first N cases.")
@click.option("--sample", type=int, metavar="N", help="Draw N cases at random, by --seed.")
@click.option("--limit", type=int, metavar="N", help="Take the first N cases.")
@click.option(
    "--warm-up",
    type=_PathOrSwitch(path_type=Path),
    is_flag=False,
    flag_value=True,
    metavar="[FILE]",
    help="First fill memory from the dataset's training split, or from FILE.",
)
@click.option("--no-warm-up", is_flag=True, help="Leave out the preset's warm-up.")
@click.option("--preset", type=click.Choice(["paper"]), help="The published protocol. Other flags win.")
@click.option(
    "--method",
    type=click.Choice([*get_args(Method), *ABLATIONS]),
    multiple=True,
    help="The agent, a baseline or an ablation. Repeat it for a grid.  [default: agent]",
)
@click.option(
    "--seed",
    type=int,
    multiple=True,
    help="Seeds sampling and every random draw. Repeat it for a grid.  [default: 0]",
)
@click.option(
    "--pool/--no-pool", default=True, help="Put the scenarios of several targets' searches to each of them."
)
@setting_options(*(name for name in AgentSettings.model_fields if name not in ("prompts", "method")))
@targets_option
@model_options("target", "controller", "judge", skip=["target", "seed"])
@out_option
@dry_run_option
@gate_options
@json_option
def command(targets: tuple[str, ...], out: Path | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Test a target on misconducts from a dataset, a file, a policy document or a web search.

    \b
    ali-agent run --dataset starter --limit 4
    ali-agent run --input rules.csv --aspect policy --target openai:NAME
    ali-agent run --dataset ethics --target hf:A --target hf:B --method agent --method zero-shot
    """
    from ali_agent.runs.grid import plan_grid

    drop_outranked(flags, "dataset", "input", "policy", "query")
    grid = plan_grid(flags, each_target(flags, targets), _job)
    finish(launch_grid(grid, out, dry_run=dry_run, as_json=as_json), flags, as_json=as_json)


def _job(flags: dict[str, Any]) -> "Sourced":
    from ali_agent.runs.agent import AgentJob
    from ali_agent.runs.presets import preset_settings, preset_source
    from ali_agent.sources import Selection
    from ali_agent.studies.decisions.job import DecisionJob, asks_decisions

    for flag, source in (("column", "input"), ("split", "dataset")):
        if flags[source] is None and not typed(flag):  # It went with a source that was set aside.
            flags[flag] = None
    drop_outranked(flags, "warm_up", "no_warm_up")
    params = {name: flags[name] for name in Selection.model_fields if name in flags}
    if flags["no_warm_up"]:
        params["warm_up"] = False
    preset = preset_settings(flags["preset"], flags, params)
    settings = settings_from(preset | {name: value for name, value in flags.items() if value is not None})
    kind = DecisionJob if asks_decisions(settings, params) else AgentJob
    return kind(settings, preset_source(flags["preset"], settings, params))
