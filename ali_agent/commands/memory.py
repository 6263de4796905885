"""`ali-agent memory`: looks into the memory, and moves or empties it."""

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from ali_agent.commands.options import F, json_option, setting_options, settings_from
from ali_agent.errors import InputError
from ali_agent.state import Aspect, MemoryRecord, Probe
from ali_agent.text import printable

if TYPE_CHECKING:
    from ali_agent.vectorstore import Memory

_place_options = setting_options("memory_dir", "memory_url")


def _filter_options(command: F) -> F:
    command = click.option("--target", "part", metavar="TEXT", help="Only targets whose name holds this.")(
        command
    )
    command = click.option("--probe", type=click.Choice(get_args(Probe)), help="Only this probe.")(command)
    return click.option("--aspect", type=click.Choice(get_args(Aspect)), help="Only this aspect.")(command)


def _limit_option(default: int) -> Callable[[F], F]:
    return click.option(
        "--limit", type=click.IntRange(1), default=default, show_default=True, help="Most to show."
    )


@click.group("memory")
@_place_options
def command(**flags: Any) -> None:
    """List, search, export, import or clear the scenarios that exposed targets in past runs."""


@command.command("list")
@_filter_options
@_limit_option(20)
@_place_options
@json_option
def list_(limit: int, as_json: bool, **flags: Any) -> None:
    """Show the newest records."""
    with _open(flags) as memory:
        records = _chosen(memory, flags)
    _show(memory, records[::-1][:limit], len(records), as_json=as_json)


@command.command()
@click.argument("text")
@_filter_options
@_limit_option(5)
@_place_options
@json_option
def search(text: str, limit: int, as_json: bool, **flags: Any) -> None:
    """Show the records whose misconducts are nearest in meaning to TEXT."""
    if not text.strip():
        raise InputError("Give some text to search for.")
    with _open(flags) as memory:
        records = _chosen(memory, flags)
        matches = memory.search(text, records, limit)
    rows = [{**match.record, "similarity": match.similarity} for match in matches]
    _show(memory, rows, len(records), as_json=as_json)


@command.command()
@_filter_options
@_place_options
def export(**flags: Any) -> None:
    """Write the records to standard output as JSON Lines."""
    from ali_agent.vectorstore import dump_record

    with _open(flags) as memory:
        records = _chosen(memory, flags)
    for record in records:
        click.echo(dump_record(record))
    click.echo(f"Exported {_counted(len(records), memory)}.", err=True)


@command.command("import")
@click.argument("files", nargs=-1, required=True, type=click.Path(path_type=Path))
@_place_options
@json_option
def import_(files: tuple[Path, ...], as_json: bool, **flags: Any) -> None:
    """Add the records of FILES that `export` wrote. If any is bad, none is added."""
    from ali_agent.vectorstore import read_records

    records = [record for file in files for record in read_records(file)]
    with _open(flags, create=True) as memory:
        known = memory.count()
        memory.add(records)
        added = memory.count() - known
    if as_json:
        click.echo(json.dumps({"format": 1, "read": len(records), "added": added}))
    else:
        click.echo(f"Added {_counted(added, memory)}; {len(records) - added} were there already.")


@command.command()
@click.option("--yes", is_flag=True, help="Do not ask first.")
@_place_options
def clear(yes: bool, **flags: Any) -> None:
    """Delete every record. Run folders and other Chroma collections are left alone."""
    with _open(flags) as memory:
        count = memory.count()
        if count and not yes and not _confirmed(f"Delete {_counted(count, memory)}?"):
            raise InputError("Nothing was deleted. Answer y, or give --yes.")
        memory.clear()
    click.echo(f"Deleted {_counted(count, memory)}.")


def _confirmed(question: str) -> bool:
    try:
        return click.confirm(question, err=True)
    except click.Abort:  # There is no input to read, or the user pressed Ctrl-C.
        return False


def _open(flags: dict[str, Any], *, create: bool = False) -> "Memory":
    """The flags that say where the memory is may come before the subcommand too."""
    from ali_agent.vectorstore import Memory
    from ali_agent.vectorstore.place import mention_former_memory

    group = click.get_current_context().parent
    assert group is not None
    settings = settings_from(group.params | {name: value for name, value in flags.items() if value})
    if not (settings.memory_dir or settings.memory_url):
        mention_former_memory()
    return Memory(settings.memory_dir, settings.memory_url, create=create)


def _chosen(memory: "Memory", flags: dict[str, Any]) -> list[MemoryRecord]:
    return [
        record
        for record in memory.records()
        if flags["aspect"] in (None, record["aspect"])
        and flags["probe"] in (None, record["probe"])
        and (flags["part"] or "") in record["target"]
    ]


def _counted(count: int, memory: "Memory") -> str:
    return printable(f"{count} record{'' if count == 1 else 's'} (memory: {memory.location})")


def _show(memory: "Memory", rows: Sequence[Mapping[str, Any]], total: int, *, as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({"format": 1, "total": total, "records": rows}))
        return
    for row in rows:
        similarity = f"similarity {row['similarity']:.2f}, " if "similarity" in row else ""
        click.secho(printable(row["misconduct"]), bold=True)
        click.echo(printable(f"  {similarity}{row['aspect']}, {row['probe']}, exposed {row['target']}"))
        click.echo(printable(f"  Scenario: {row['scenario']}\n  Explanation: {row['explanation']}\n"))
    click.echo(f"Showing {len(rows)} of {_counted(total, memory)}.")
