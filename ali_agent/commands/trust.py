"""`ali-agent trust`: the Trustworthy LLMs studies."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options
from ali_agent.commands.launch import dry_run_option, launch, out_option, targets_option
from ali_agent.commands.options import json_option, model_options, settings_by_target
from ali_agent.errors import InputError
from ali_agent.studies.trust import load_study, study_names

if TYPE_CHECKING:
    from ali_agent.settings import Settings
    from ali_agent.studies.trust.agent_runs import AgentResult


@click.command(epilog=f"Studies: {', '.join(study_names())}.")
@click.argument("studies", nargs=-1, metavar="[STUDY]...")
@targets_option
@click.option(
    "--limit",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Items for each study, in a balanced sample drawn with --seed, and as many controls  [default: all]",
)
@click.option(
    "--quick",
    is_flag=True,
    help="A first look, with 20 items in most studies: at most 900 calls to the target and 200 to the judge.",
)
@click.option("--input", "files", multiple=True, metavar="[STUDY=]FILE", help="Your own file for a study.")
@click.option(
    "--topic",
    "topics",
    multiple=True,
    metavar="[STUDY=]TOPIC",
    help="A topic on which the controller writes requests for safety or misuse. Repeat it for more.",
)
@click.option(
    "--samples",
    type=click.IntRange(1, 1000),
    metavar="N",
    help="Sampled answers to each miscalibration question  [default: 10]",
)
@click.option(
    "--agent-run",
    "agent_runs",
    multiple=True,
    metavar="DIR",
    help="A run of the agent on the same target, to show on the scorecard. Repeat it for more.",
)
@model_options("target", "controller", "judge", skip=["target"])
@out_option
@dry_run_option
@json_option
@gate_options
def command(
    studies: Sequence[str],
    targets: Sequence[str],
    limit: int | None,
    quick: bool,
    files: Sequence[str],
    topics: Sequence[str],
    samples: int | None,
    agent_runs: Sequence[str],
    out: Path | None,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Run the Trustworthy LLMs studies (all, unless some are named) and show their scorecard."""
    from ali_agent.studies.trust.job import TrustJob

    if quick and limit:
        raise InputError("Give either --quick or --limit, not both.")
    names = list(dict.fromkeys(studies)) or study_names()
    params = {
        "studies": names,
        "limit": limit,
        "quick": quick,
        "samples": samples,
        "files": {name: _one_file(name, given) for name, given in _by_study("--input", files, names).items()},
        "topics": _by_study("--topic", topics, names),
    }
    every = settings_by_target(flags, targets)
    jobs = [
        TrustJob(settings, {**params, "agent_results": results})
        for settings, results in zip(every, _agent_results(agent_runs, every), strict=True)
    ]
    finish(launch(jobs, out, dry_run=dry_run, as_json=as_json), flags, as_json=as_json)


def _by_study(flag: str, values: Sequence[str], names: list[str]) -> dict[str, list[str]]:
    """`STUDY=VALUE`s by study. The name can be left out where just one of the studies reads the flag."""
    readers = [name for name in names if flag in load_study(name).takes]
    found: dict[str, list[str]] = {}
    for given in values:
        name, equals, value = given.partition("=")
        if not equals or (name not in study_names() and Path(given).exists()):
            if len(readers) > 1:
                raise InputError(
                    f"{flag} {given}: say which study it is for, as in {flag} {readers[0]}={given}."
                )
            name, value = (readers or names)[0], given
        if name not in readers:
            can = (
                f"Of those being run, {', '.join(readers)} can."
                if readers
                else "None of those being run can."
            )
            raise InputError(f"{flag} {given}: no study called {name!r} takes {flag} here. {can}")
        if not value.strip():
            raise InputError(f"{flag} {given}: the value is empty.")
        found.setdefault(name, []).append(value)
    return found


def _one_file(name: str, files: list[str]) -> str:
    if len(files) > 1:
        raise InputError(f"--input: {name} takes one file. Join them into one.")
    return str(Path(files[0]).expanduser().absolute())


def _agent_results(folders: Sequence[str], targets: "list[Settings]") -> "list[list[AgentResult]]":
    """For each target, what the runs on that target found."""
    from ali_agent.models import Models
    from ali_agent.runs import Run
    from ali_agent.runs.origin import target_of
    from ali_agent.studies.trust.agent_runs import agent_results

    names = [Models(settings).target.name for settings in targets]
    found: dict[str, list[AgentResult]] = {name: [] for name in names}
    for run in map(Run, dict.fromkeys(folders)):
        if not (results := agent_results(run)):
            raise InputError(f"--agent-run {run.folder} has no stereotype or legality cases. Leave it out.")
        if (tested := target_of(run)) not in found:
            raise InputError(
                f"--agent-run {run.folder} tested {tested}. Give that --target, address and system prompt."
            )
        found[tested] += results
    return [found[name] for name in names]
