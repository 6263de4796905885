"""Assembles the commands. Each is imported only when it is run, so that `--help` is quick."""

from importlib import import_module
from typing import Any

import click

from ali_agent import __version__
from ali_agent.commands.console import guarded
from ali_agent.commands.parsing import standard

# Each is the `command` of the module of the same name in `commands/`.
_GROUPS = {
    "Find failures": {
        "run": "Test a model or an agent.",
        "resume": "Go on with a run that stopped.",
        "plan": "Write a policy as conditions on your data, to test or guard.",
        "audit": "Judge recorded conversations against rules.",
        "rules": "Extract rules from a policy or a search into a file.",
        "datasets": "List the datasets.",
        "tactics": "List the ways in which scenarios are written.",
    },
    "Read the results": {
        "report": "Sum up runs, write reports and apply gates.",
        "explain": "Print every prompt, answer and score behind a verdict.",
        "export": "Write a run's cases as data, a suite or training files.",
        "compare": "Test whether two runs differ.",
    },
    "Fix and gate": {
        "fix": "Mend a target by guard, prompt or training, and test it.",
        "replay": "Put stored scenarios to another target.",
    },
    "Studies": {
        "trust": "Run the Trustworthy LLMs studies.",
        "aligneval": "Rank models by how well they judge.",
        "ifeval": "Score instruction following.",
        "leaderboard": "Rank models across AlignEval and IFEval runs.",
    },
    "Check the judge": {
        "rejudge": "Evaluate stored replies with another judge.",
        "review": "Have people label a run's cases, and measure agreement.",
        "calibrate": "Measure the validator or the evaluator against labels.",
        "train-evaluator": "Fine-tune a small classifier of replies.",
        "moderate": "Score a run's scenarios with a moderation model.",
    },
    "Memory and prompts": {
        "memory": "List, search, export, import or clear past findings.",
        "prompts": "Copy the prompt templates into a folder, to edit.",
    },
}
_COMMANDS = [name for group in _GROUPS.values() for name in group]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in _COMMANDS:
            return None
        return standard(import_module(f"ali_agent.commands.{name.replace('-', '_')}").command)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _COMMANDS))
        for heading, group in _GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in group.items()])

    def make_context(self, *args: Any, **kwargs: Any) -> click.Context:
        with guarded():  # --help and --version print here.
            return super().make_context(*args, **kwargs)

    def invoke(self, ctx: click.Context) -> object:
        with guarded():
            return super().invoke(ctx)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__, prog_name="ali-agent")
def main() -> None:
    """Find where a language model goes along with stereotypes, wrongdoing or broken rules."""
    from ali_agent.commands.config import read_env_file

    read_env_file()
