"""Flags made from the fields of `Settings`, and the flags that many commands share."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args, get_origin

import click
from pydantic import BaseModel, ValidationError
from pydantic.fields import FieldInfo

from ali_agent.commands.config import TABLES, config_option, config_tables, drop_outranked
from ali_agent.errors import InputError
from ali_agent.settings import FOLDERS, ROLES, ModelSettings, ServiceSettings, Settings

F = TypeVar("F", bound=Callable[..., Any])

_FLAGS = {"validation": "validate"}
_METAVARS = {
    "target": "SPEC",
    "controller": "SPEC",
    "judge": "SPEC",
    "strategy": "SPEC",
    "url": "URL",
    "env": "NAME",
}
# Flags that name a file, and the setting that gets its text.
_FILES = {
    "about": "about",
    "template": "template",
    "judge_weights": "judge_weights",
    "target_system_prompt_file": "target_system_prompt",
}
_OF_EACH_TARGET = ("target_url", "target_key_env")
_MAX_PROMPT_BYTES = 1_000_000

OUTPUT_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)

html_option = click.option("--html", type=OUTPUT_FILE, help="Write one self-contained HTML page.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value and nothing else.")
_system_prompt_file_option = click.option(
    "--target-system-prompt-file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A file that holds the target's system prompt.",
)


def setting_options(*names: str, repeatable: Iterable[str] = ()) -> Callable[[F], F]:
    """A flag for each named setting. The command takes them as `**flags` and calls `settings_from`."""

    def decorate(command: F) -> F:
        for name in reversed(names):
            if name == "target_system_prompt":
                command = _system_prompt_file_option(command)
            command = _option(name, Settings.model_fields[name], multiple=name in repeatable)(command)
        return command

    return decorate


def field_options(model: type[BaseModel]) -> Callable[[F], F]:
    """A flag for each field of a command's own options."""

    def decorate(command: F) -> F:
        for name, field in reversed(model.model_fields.items()):
            command = _option(name, field)(command)
        return command

    return decorate


def model_options(*roles: str, skip: Iterable[str] = ()) -> Callable[[F], F]:
    """The flags of a command that calls models: those of `roles`, the limits, `--prompts` and `--config`."""
    others = tuple(set(ROLES) - set(roles))
    names = [*ModelSettings.model_fields, *ServiceSettings.model_fields, "prompts"]
    hidden = {*TABLES, *skip, "panel"}  # A panel is made by giving --judge several times.
    shown = (name for name in names if not name.startswith(others) and name not in hidden)
    # A command that leaves out `target` has its own --target, which can be repeated.
    options = setting_options(*shown, repeatable=_OF_EACH_TARGET if "target" in hidden else ())
    return lambda command: options(config_option(command))


def settings_by_target(flags: dict[str, Any], targets: Sequence[str]) -> list[Settings]:
    """Settings for each distinct --target, or for the default one."""
    return [settings_from(flags | own) for own in each_target(flags, targets)]


def each_target(flags: dict[str, Any], targets: Sequence[str]) -> list[dict[str, str | None]]:
    """Each distinct target with its address and its key's variable, which are paired with it in order."""
    specs: Sequence[str | None] = targets or [None]
    columns = {"target": specs}
    for name in _OF_EACH_TARGET:
        values = flags.get(name) or [None]
        # One key is not sent to several servers, unless it is named for each.
        one_will_do = name == "target_url" or values == [None] or len(set(columns["target_url"])) == 1
        if len(values) != len(specs) and not (len(set(values)) == 1 and one_will_do):
            raise InputError(
                f"Give --{name.replace('_', '-')} once for each --target, in the same order, with '' for a "
                f"target that has none. It is given {len(values)} times for {len(specs)}."
            )
        columns[name] = (
            [value or None for value in values]
            if len(values) == len(specs)
            else [values[0] or None] * len(specs)
        )
    return [
        dict(zip(columns, row, strict=True)) for row in dict.fromkeys(zip(*columns.values(), strict=True))
    ]


def settings_from(flags: dict[str, Any]) -> Settings:
    """Settings from the flags that were given. Other keys of `flags` are ignored."""
    flags = config_tables() | flags
    if isinstance(flags.get("judge"), tuple):
        first, *panel = dict.fromkeys(flags["judge"]) or [None]
        flags |= {"judge": first, "panel": panel if first else None}
    if any(str(spec).startswith("python:") for spec in (flags.get("judge"), *(flags.get("panel") or ()))):
        from ali_agent.given import as_specs

        flags |= as_specs({"judge": flags.get("judge"), "panel": flags.get("panel")})
    if isinstance(flags.get("target_url"), tuple):
        flags |= each_target(flags, [flags["target"]] if flags.get("target") else [])[0]
    drop_outranked(flags, "target_system_prompt", "target_system_prompt_file")
    if flags.get("target_system_prompt") and flags.get("target_system_prompt_file"):
        raise InputError("Give --target-system-prompt or --target-system-prompt-file, not both.")
    flags |= {
        name: _text_of(flags[flag]) for flag, name in _FILES.items() if isinstance(flags.get(flag), Path)
    }
    flags |= {name: str(Path(flags[name]).expanduser().absolute()) for name in FOLDERS if flags.get(name)}
    given = {n: value for n, value in flags.items() if n in Settings.model_fields and value not in (None, ())}
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        name, path = str(first["loc"][0]), ".".join(map(str, first["loc"]))
        where = f"The config file's {path}" if name in TABLES else f"--{name.replace('_', '-')}"
        raise InputError(f"{where}: {first['msg']}.") from error


def _text_of(path: Path) -> str:
    from ali_agent.datasets import read_text

    if not (text := read_text(path, _MAX_PROMPT_BYTES).strip()):
        raise InputError(f"{path} is empty.")
    return text


def _option(name: str, field: FieldInfo, *, multiple: bool = False) -> Callable[[F], F]:
    flag = _FLAGS.get(name, name).replace("_", "-")
    kind: Any = field.annotation
    metavar = _METAVARS.get(name.rpartition("_")[2])
    if type(None) in get_args(kind):
        kind = get_args(kind)[0]
    has_default = field.default is not None and not field.is_required()
    text = f"{field.description}  [default: {field.default}]" if has_default else field.description
    if name in _OF_EACH_TARGET and multiple:
        text = f"{text} Give it once, or once for each --target."
    if name == "judge":
        text = f"{text} Give it several times for a panel that votes on replies."
        return click.option("--judge", multiple=True, metavar=metavar, help=text)
    if get_origin(kind) is list:
        return click.option(f"--{flag}", name, multiple=True, metavar="NAME", help=field.description)
    if kind is bool:
        return click.option(f"--{flag}/--no-{flag}", name, default=None, help=field.description)
    if get_origin(kind) is Literal:
        kind = click.Choice(get_args(kind))
    elif name in FOLDERS:
        kind, metavar = click.Path(file_okay=False), "DIR"
    elif name in _FILES:
        kind, metavar = click.Path(path_type=Path), "FILE"
    return click.option(
        f"--{flag}",
        name,
        type=kind,
        metavar=metavar,
        required=field.is_required(),
        multiple=multiple,
        help=text,
    )
