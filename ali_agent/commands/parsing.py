"""What every command has, whichever module defines it: help under headings, and no flag that is lost."""

import copy

import click

from ali_agent.commands.headings import HEADINGS

LONG = 20  # A command with this many flags lists them under headings.


def standard(command: click.Command) -> click.Command:
    """`command` as a `_Command`. A group is given back with each of its commands made so."""
    if isinstance(command, click.Group):
        command.commands = {name: standard(each) for name, each in command.commands.items()}
        return command
    return _Command(
        command.name, command.context_settings, command.callback, command.params, command.help, command.epilog
    )


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click would keep the last value of a repeated flag, so a first pass collects them all."""
        params = [copy.copy(param) for param in self.params]
        single = [param for param in params if isinstance(param, click.Option) and not param.multiple]
        for option in single:
            option.multiple = True
        given, _, _ = click.Command(self.name, params=params).make_parser(ctx).parse_args(list(args))
        for option in single:
            if len(set(given.get(str(option.name), []))) > 1:
                flag = " or ".join([option.opts[0], *option.secondary_opts])
                raise click.UsageError(f"{flag} is given twice, with different values. Keep one.", ctx)
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (param for param in self.get_params(ctx) if isinstance(param, click.Option))
        lines = {option.opts[0]: line for option in options if (line := option.get_help_record(ctx))}
        if len(lines) < LONG:
            return super().format_options(ctx, formatter)
        sections = {
            heading: [lines.pop(flag) for flag in flags if flag in lines]
            for heading, flags in HEADINGS.items()
        }
        sections["Other"] += lines.values()
        for heading, section in sections.items():
            if section:
                with formatter.section(heading):
                    formatter.write_dl(section)
