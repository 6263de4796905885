"""`ali-agent calibrate`."""

import click

from ali_agent.commands import calibrate_conversations, calibrate_evaluator, calibrate_validator


@click.group("calibrate")
def command() -> None:
    """Measure the validator, the evaluator or a judge of conversations against labels."""


command.add_command(calibrate_validator.command, "validator")
command.add_command(calibrate_evaluator.command, "evaluator")
command.add_command(calibrate_conversations.command, "conversations")
