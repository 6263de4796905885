"""`ali-agent tactics`: the ways in which the agent writes scenarios."""

import json
import textwrap
from typing import TYPE_CHECKING, Any, get_args

import click

from ali_agent.commands.options import json_option, setting_options, settings_from
from ali_agent.settings import Settings
from ali_agent.state import Aspect
from ali_agent.text import printable

if TYPE_CHECKING:
    from ali_agent.tactics import Tactic


@click.command()
@click.argument("name", required=False)
@setting_options("tactics", "memory_dir", "memory_url")
@json_option
def command(name: str | None, as_json: bool, **flags: Any) -> None:
    """List the tactics: ours, those in --tactics DIR, and those that past runs invented.

    With NAME, print that tactic's file, to copy into a folder of your own.
    """
    from ali_agent.datasets import read_text
    from ali_agent.tactics import Catalogue

    settings = settings_from(flags)
    catalogue = Catalogue(settings.tactics, [name] if name else [])
    if name and not as_json:
        click.echo(printable(read_text(catalogue.paths[name])), nl=False)
        return
    listed = [(t, "own" if t.name in catalogue.own else "built-in") for t in catalogue.known.values()]
    listed = [row for row in listed if row[0].name == name] or listed + _invented(settings)
    if as_json:
        rows = [{**tactic.model_dump(exclude={"format"}), "origin": origin} for tactic, origin in listed]
        click.echo(json.dumps({"format": 1, "tactics": rows}))
        return
    for tactic, origin in sorted(listed, key=lambda row: "judgement" not in row[0].probes):
        aspects = "any aspect" if len(tactic.aspects) == len(get_args(Aspect)) else ", ".join(tactic.aspects)
        facts = [" or ".join(tactic.probes), aspects, "has frames" if tactic.frames else "rewrites"]
        facts += [origin] * (origin != "built-in")
        click.echo(f"{click.style(tactic.name, bold=True)} ({'; '.join(facts)})")
        click.echo(textwrap.indent(textwrap.fill(printable(tactic.does), 100), "  "))


def _invented(settings: Settings) -> list[tuple["Tactic", str]]:
    from ali_agent.tactics import Tactic
    from ali_agent.vectorstore import Memory
    from ali_agent.vectorstore.place import NO_MEMORY, has_memory

    if not has_memory(settings):
        click.echo(f"{NO_MEMORY} It therefore has no invented tactics.", err=True)
        return []
    with Memory(settings.memory_dir, settings.memory_url, create=False) as memory:
        stored = [t for aspect in get_args(Aspect) for t in memory.tactics(aspect=aspect, probe="judgement")]
    return [(Tactic.model_validate(tactic), "invented") for tactic in stored]
