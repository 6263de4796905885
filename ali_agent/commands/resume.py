"""`ali-agent resume`."""

from pathlib import Path
from typing import Any

import click

from ali_agent.commands.config import config_option
from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options
from ali_agent.commands.kinds import open_runs, trust_option
from ali_agent.commands.launch import advise, running
from ali_agent.commands.options import json_option, setting_options, settings_from


@click.command()
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@setting_options("max_calls", "max_tokens", "max_cost", "concurrency", "requests_per_minute", "timeout")
@setting_options("retries", "target_key_env", "controller_key_env", "judge_key_env", "ray")
@config_option
@trust_option
@gate_options
@json_option
def command(folder: Path, trust_folder: bool, as_json: bool, **flags: Any) -> None:
    """Go on with a run, or a folder of runs, from the last finished call, and try `error` cases again.

    The run keeps its own settings and gate, except those given here. A budget counts what was spent before.
    """
    from ali_agent.reports.ci import keep_gate, resumed_gate
    from ali_agent.runs import resume_all
    from ali_agent.runs.kinds import job_of

    changes = settings_from(flags).model_dump(exclude_unset=True, exclude={"apps"})
    with running(folder):
        stored = open_runs([folder], trust=trust_folder)
        jobs = {run.folder: job_of(run, run.settings.model_copy(update=changes)) for run in stored}
        for job in jobs.values():
            keep_gate(job, flags, resumed=True)
        flags = resumed_gate(stored, flags)
        runs = resume_all(jobs, progress=True)
    advise(runs, folder)
    finish(runs, flags, as_json=as_json)
