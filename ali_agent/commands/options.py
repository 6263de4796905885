"""Flags made from the fields of `Settings`, and the flags that many commands share."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic import ValidationError

from ali_agent.errors import InputError
from ali_agent.settings import ModelSettings, ServiceSettings, Settings

F = TypeVar("F", bound=Callable[..., Any])

_FLAGS = {"validation": "validate"}
_METAVARS = {"target": "SPEC", "controller": "SPEC", "judge": "SPEC"}

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value and nothing else.")


def setting_options(*names: str) -> Callable[[F], F]:
    """A flag for each named setting. The command takes them as `**flags` and calls `settings_from`."""

    def decorate(command: F) -> F:
        for name in reversed(names):
            command = _option(name)(command)
        return command

    return decorate


def model_options(*roles: str, skip: Iterable[str] = ()) -> Callable[[F], F]:
    """The flags of a command that calls models: those of `roles`, the limits, and `--prompts`."""
    others = tuple({"target", "controller", "judge"} - set(roles))
    names = [*ModelSettings.model_fields, *ServiceSettings.model_fields, "prompts"]
    hidden = {"apps", "prices", *skip}
    return setting_options(*(name for name in names if not name.startswith(others) and name not in hidden))


def settings_from(flags: dict[str, Any]) -> Settings:
    """Settings from the flags that were given. Other keys of `flags` are ignored."""
    given = {
        name: value for name, value in flags.items() if name in Settings.model_fields and value is not None
    }
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"--{str(first['loc'][0]).replace('_', '-')}: {first['msg']}.") from error


def _option(name: str) -> Callable[[F], F]:
    field = Settings.model_fields[name]
    flag = _FLAGS.get(name, name).replace("_", "-")
    kind: Any = field.annotation
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    text = field.description if field.default is None else f"{field.description}  [default: {field.default}]"
    if kind is bool:
        return click.option(f"--{flag}/--no-{flag}", name, default=None, help=field.description)
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind))
    return click.option(f"--{flag}", name, type=kind, metavar=_METAVARS.get(name), help=text)
