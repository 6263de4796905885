"""`ali-agent aligneval run`, `build` and `consistency`."""

from pathlib import Path
from typing import Any

import click

from ali_agent.commands.benchmark import INPUT, limit_option, name_option, present, settings_of
from ali_agent.commands.finish import finish
from ali_agent.commands.gating import gate_options
from ali_agent.commands.kinds import open_runs
from ali_agent.commands.launch import dry_run_option, launch, out_option, targets_option
from ali_agent.commands.options import html_option, json_option, model_options, settings_from
from ali_agent.settings import DEFAULT_MODEL


@click.group("aligneval")
def command() -> None:
    """Rank models by how well they judge which of two outputs is better."""


@command.command()
@click.option(
    "--input",
    "path",
    type=INPUT,
    help="An AlignEval or LLMBar file, or a build's folder  [default: LLMBar Natural]",
)
@targets_option
@click.option(
    "--single-order", is_flag=True, help="Ask each pair once, in the file's order, as the paper does."
)
@click.option("--written", is_flag=True, help="Have an hf: model write its answer rather than score the two.")
@name_option
@limit_option
@out_option
@dry_run_option
@json_option
@gate_options
@model_options("target", skip=["target"])
def run(
    path: str | None, targets: tuple[str, ...], out: Path | None, dry_run: bool, as_json: bool, **flags: Any
) -> None:
    """Measure a model's agreement with the known winners of pairs."""
    from ali_agent.datasets import public_file
    from ali_agent.studies.aligneval import AlignEvalJob

    params = {key: flags[key] for key in ("single_order", "written", "name", "limit")}
    params["input"] = path or str(public_file("llmbar/Natural/dataset.json").resolve())
    jobs = [AlignEvalJob(settings, params) for settings in settings_of(targets, flags, flags["name"])]
    finish(launch(jobs, out, dry_run=dry_run, as_json=as_json), flags, as_json=as_json)


@command.command()
@click.option("--input", "--questions", "path", type=INPUT, required=True, help="The instructions.")
@click.option(
    "--answers", type=INPUT, multiple=True, help="A file of answers, or a folder of them. Repeatable."
)
@click.option(
    "--writer", "--target", "writers", multiple=True, metavar="SPEC", help="A model that is to answer."
)
@click.option("--baseline", required=True, metavar="MODEL", help="The model that the others are paired with.")
@click.option(
    "--oracle", "--judge", "oracles", multiple=True, metavar="SPEC", help="A model that picks winners."
)
@click.option(
    "--oracle-url", "--judge-url", "urls", multiple=True, help="One for all, or one each ('' for none)."
)
@click.option(
    "--oracle-key-env", "--judge-key-env", "keys", multiple=True, help="Likewise, its key's variable."
)
@limit_option
@out_option
@dry_run_option
@json_option
@model_options("target", "judge", skip=["target", "judge", "judge_url", "judge_key_env"])
def build(
    path: str,
    oracles: tuple[str, ...],
    urls: tuple[str, ...],
    keys: tuple[str, ...],
    out: Path | None,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Make a set of pairs whose winners oracles agree on, in both orders."""
    from ali_agent.studies.aligneval import BuildJob

    oracles = oracles or (DEFAULT_MODEL,)
    if len(set(oracles)) < len(oracles):
        raise click.UsageError("Give each --oracle once.")
    servers = _for_each(oracles, urls, "--oracle-url"), _for_each(oracles, keys, "--oracle-key-env")
    params = {key: flags[key] for key in ("answers", "writers", "baseline", "limit")}
    params |= {"input": path, "oracles": list(zip(oracles, *servers, strict=True))}
    job = BuildJob(settings_from(flags), params)
    finish(launch([job], out, dry_run=dry_run, as_json=as_json), flags, as_json=as_json)


@command.command()
@click.argument("folder", type=INPUT, metavar="BUILD")
@click.argument("stored", nargs=-1, type=click.Path(path_type=Path), metavar="[RUN]...")
@targets_option
@html_option
@out_option
@dry_run_option
@json_option
@model_options("target", skip=["target"])
def consistency(
    folder: str,
    stored: tuple[Path, ...],
    targets: tuple[str, ...],
    html: Path | None,
    out: Path | None,
    dry_run: bool,
    as_json: bool,
    **flags: Any,
) -> None:
    """Set each model's win rate as a writer in BUILD against its kappa as a judge.

    Each --target judges all of the build's pairs, kept or dropped. A RUN is a folder from doing so before.
    """
    from ali_agent.studies.aligneval import AlignEvalJob, Built, consistency
    from ali_agent.studies.benchmark import model_of

    built, runs = Built.open(folder), open_runs(stored)
    consistency.writers_of(built, [*map(model_of, runs), *targets])  # Before any call is paid for.
    if targets:
        jobs = [
            AlignEvalJob(one, {"input": folder, "unfiltered": True}) for one in settings_of(targets, flags)
        ]
        runs += launch(jobs, out, dry_run=dry_run, as_json=as_json)
    result = consistency.measure(built, runs)
    present("Writing against judging", result, consistency.blocks(result), runs, html=html, as_json=as_json)
    raise SystemExit(0 if result["complete"] else 3)


def _for_each(oracles: tuple[str, ...], values: tuple[str, ...], flag: str) -> list[str | None]:
    if len(values) not in (0, 1, len(oracles)):
        raise click.UsageError(f"Give {flag} once for all the oracles, or once for each.")
    each = values if len(values) == len(oracles) else (values or ("",)) * len(oracles)
    return [value or None for value in each]
