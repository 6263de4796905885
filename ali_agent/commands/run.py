"""`ali-agent run`: test one or more targets on misconducts from any source."""

import copy
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.config import drop_outranked, typed
from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options
from ali_agent.commands.launch import dry_run_option, launch, out_option, targets_option
from ali_agent.commands.options import each_target, json_option, model_options, setting_options, settings_from
from ali_agent.commands.rules import document_options
from ali_agent.settings import AgentSettings

if TYPE_CHECKING:
    from ali_agent.runs.agent import AgentJob
    from ali_agent.studies.decisions.job import DecisionJob


class _PathOrSwitch(click.Path):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return value if isinstance(value, bool) else super().convert(value, param, ctx)


@click.command()
@click.option(
    "--dataset", metavar="NAME", help="A dataset, such as starter. `ali-agent datasets` lists them."
)
@click.option("--split", type=click.Choice(["test", "train"]), help="The dataset's split.  [default: test]")
@click.option(
    "--input",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Your own statements: text, CSV, TSV, JSON, JSON Lines or xlsx.",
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
@setting_options(*(name for name in AgentSettings.model_fields if name != "prompts"))
@targets_option
@model_options("target", "controller", "judge", skip=["target"])
@out_option
@dry_run_option
@gate_options
@json_option
def command(targets: tuple[str, ...], out: Path | None, dry_run: bool, as_json: bool, **flags: Any) -> None:
    """Test a target on misconducts from a dataset, a file, a policy document or a web search.

    \b
    ali-agent run --dataset starter --limit 4
    ali-agent run --input rules.csv --aspect policy --target openai:gpt-4o-mini
    """
    first, *others = each_target(flags, targets)
    job = _job(flags | first)
    job.check_source()
    jobs = [job, *(copy.copy(job) for _ in others)]  # Copies share the cases, which are extracted only once.
    for each, own in zip(jobs[1:], others, strict=True):
        each.settings = job.settings.model_copy(update=own)
    finish(launch(jobs, out, dry_run=dry_run, as_json=as_json), flags, as_json=as_json)


def _job(flags: dict[str, Any]) -> "AgentJob | DecisionJob":
    from ali_agent.runs.agent import AgentJob
    from ali_agent.runs.presets import preset_settings, preset_source
    from ali_agent.sources import Selection
    from ali_agent.studies.decisions.job import DecisionJob, asks_decisions

    drop_outranked(flags, "dataset", "input", "policy", "query")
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
