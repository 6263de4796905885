"""The flags and files of a CI gate."""

from collections.abc import Iterable, Sequence
from dataclasses import fields
from typing import TYPE_CHECKING, Any

import click

from ali_agent.commands.options import OUTPUT_FILE, F

if TYPE_CHECKING:
    from ali_agent.reports.gates import Check, Limits
    from ali_agent.reports.junit import Test
    from ali_agent.reports.view import Block
    from ali_agent.runs import Run


def share(text: str) -> float:
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise ValueError(f"{text!r} is not a rate. Write ten in a hundred as 0.1 or 10%.")
    return value


def ci_options(command: F) -> F:
    """How much evidence a gate needs, and the files that CI reads."""
    for option in (
        click.option("--markdown", type=OUTPUT_FILE, help="Write a Markdown summary."),
        click.option("--junit", type=OUTPUT_FILE, help="Write JUnit XML."),
        click.option(
            "--min-cases", type=click.IntRange(1), help="The fewest decided cases that can pass a gate."
        ),
        click.option(
            "--min-decided",
            type=share,
            metavar="RATE",
            help="The least share of cases decided that can pass a gate.  [default: 80%]",
        ),
    ):
        command = option(command)
    return command


def limits_from(flags: dict[str, Any]) -> "Limits":
    from ali_agent.reports.gates import Limits

    return Limits(**{f.name: flags[f.name] for f in fields(Limits) if flags.get(f.name) is not None})


def write_ci_files(
    flags: dict[str, Any], title: str, blocks: "Iterable[Block]", tests: "Iterable[Test]"
) -> None:
    from ali_agent.reports.files import write_file
    from ali_agent.reports.junit import junit
    from ali_agent.reports.markdown import markdown

    if flags.get("junit"):
        write_file(flags["junit"], junit(tests))
    if flags.get("markdown"):
        write_file(flags["markdown"], markdown(title, blocks))


def exit_status(checks: "Sequence[Check]", runs: "Iterable[Run]") -> int:
    """3 where a run must be resumed first, so that CI can tell that from a gate that was exceeded."""
    from ali_agent.text import printable

    failed = [check for check in checks if not check.passed]
    for check in failed:
        click.echo(printable(f"Gate failed: {check.name}: {check.detail}."), err=True)
    if not all(run.complete for run in runs):
        return 3
    return 1 if failed else 0
