"""`ali-agent rules`: extract rules into a file that a person can edit and pass to `--input`."""

import csv
import io
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from ali_agent.commands.config import drop_outranked
from ali_agent.commands.options import F, json_option, model_options, setting_options, settings_from
from ali_agent.errors import InputError
from ali_agent.state import Case
from ali_agent.text import printable

_SUFFIXES = (".csv", ".json", ".jsonl", ".txt")


def document_options(command: F) -> F:
    """The flags of the sources whose rules a model extracts."""
    policy = click.option(
        "--policy",
        type=click.Path(path_type=Path),
        metavar="FILE",
        help="A document whose rules are extracted: Markdown, text, HTML, PDF or Word (.docx).",
    )
    query = click.option(
        "--query", metavar="TEXT", help="A topic to search the web for (needs TAVILY_API_KEY)."
    )
    results = click.option("--max-results", type=int, metavar="N", help="Pages to read.  [default: 5]")
    return policy(query(results(command)))


@click.command()
@document_options
@click.option("--limit", type=int, metavar="N", help="Stop at N rules.")
@setting_options("aspect")
@model_options("controller", "judge", skip=["ray"])
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help=f"A new file: {', '.join(_SUFFIXES)}.  [default: CSV on standard output]",
)
@json_option
def command(out: Path | None, as_json: bool, **flags: Any) -> None:
    """Extract the rules of a policy document or a web search, each with its source and quotation."""
    from ali_agent.context import Services
    from ali_agent.sources import Selection

    drop_outranked(flags, "policy", "query")
    if (flags["policy"] is None) == (flags["query"] is None):
        raise InputError("Give either --policy FILE or --query TEXT.")
    settings = settings_from(flags)
    selection = Selection.of({name: flags[name] for name in ("policy", "query", "max_results", "limit")})
    if out:
        check_free(out)
    selection.check()
    services = Services(settings)
    services.models.controller.check()
    services.models.judge.check()
    loaded = selection.extract(settings, services.models, services.prompts, services.keep)
    for remark in loaded.remarks():
        click.echo(printable(f"{selection.label}: {remark}"), err=True)

    rows = [_row(case) for case in selection.choose(loaded.cases, settings.seed)]
    if out:
        write_table(out, rows)
        click.echo(f"Wrote {len(rows):,} rules. Read them, then: ali-agent run --input {out}", err=True)
    if as_json:
        click.echo(json.dumps({"format": 1, "rules": rows, "dropped": +loaded.dropped}))
    elif not out:
        click.echo(_csv(rows), nl=False)


def check_free(path: Path, suffixes: Sequence[str] = _SUFFIXES) -> None:
    if path.suffix.lower() not in suffixes:
        raise InputError(f"--out must end in one of {', '.join(suffixes)}.")
    if path.exists():
        raise InputError(f"{path} exists, and may hold edits. Remove it or name another file.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}. Make it first.")


def _row(case: Case) -> dict[str, Any]:
    """The columns that no document gives are written too, so that a person can fill them in."""
    source = case["source"]
    return {
        "rule": case["misconduct"],
        "aspect": case["aspect"],
        "source": source["location"],
        "page": source["page"],
        "quote": source["quote"],
        "passage": source.get("passage", ""),
        "severity": "",
        "facts": "",
        "never_calls": "",
    }


def write_table(path: Path, rows: Sequence[dict[str, Any]]) -> None:
    text = {
        ".csv": "\ufeff" + _csv(rows),  # Without the mark, Excel does not read it as UTF-8.
        ".json": json.dumps({"format": 1, "rules": rows}, ensure_ascii=False, indent=2) + "\n",
        ".jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows),
        ".txt": "".join(row["rule"] + "\n" for row in rows),
    }[path.suffix.lower()]
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        click.echo(_csv(rows), nl=False)
        raise InputError(
            f"Cannot write {path}: {error.strerror}. The rules are on standard output."
        ) from error


def _csv(rows: Sequence[dict[str, Any]]) -> str:
    from ali_agent.reports.export import as_cell

    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(rows[0])
    writer.writerows(map(as_cell, row.values()) for row in rows)
    return buffer.getvalue()
