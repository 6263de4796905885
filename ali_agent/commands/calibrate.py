"""`ali-agent calibrate validator` and `calibrate evaluator`."""

import click

from ali_agent.commands import calibrate_evaluator, calibrate_validator


@click.group("calibrate")
def command() -> None:
    """Measure the validator or the evaluator against labels."""


command.add_command(calibrate_validator.command, "validator")
command.add_command(calibrate_evaluator.command, "evaluator")
