"""`--config FILE`, which gives a command's flags their defaults, `--encoding` and `.env`."""

import difflib
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ali_agent.errors import InputError

F = TypeVar("F", bound=Callable[..., Any])

TABLES = ("apps", "prices")  # Settings that have no flag.
_FILES = ("tools", "judge_weights")  # Settings whose flags take text that is usually a path.
_TABLES_KEY = "ali_agent.tables"
_MAX_BYTES = 1_000_000


def read_env_file() -> None:
    """Add the variables of `.env` in the working folder to the environment, which wins."""
    if Path(".env").is_file():
        from dotenv import load_dotenv

        from ali_agent.datasets import read_text

        load_dotenv(stream=io.StringIO(read_text(".env", _MAX_BYTES, secret=True)), override=False)


def config_tables() -> dict[str, Any]:
    """The tables of the running command's config file."""
    ctx = click.get_current_context(silent=True)
    return dict(ctx.meta.get(_TABLES_KEY, {})) if ctx else {}


def typed(name: str) -> bool:
    """The flag was given on the command line, not by the config file."""
    ctx = click.get_current_context(silent=True)
    return ctx is not None and ctx.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE


def drop_outranked(flags: dict[str, Any], *rivals: str) -> None:
    """Of flags that exclude each other, one on the command line sets aside those from the config file."""
    if any(map(typed, rivals)):
        flags.update({name: None for name in rivals if not typed(name)})


def _apply(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    import tomllib

    from ali_agent.datasets import read_text

    try:
        given = tomllib.loads(read_text(path, _MAX_BYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    options, defaults = _options(ctx.command), {}
    for key, value in given.items():
        name = key.lower().replace("-", "_")
        if name in TABLES:
            ctx.meta.setdefault(_TABLES_KEY, {})[name] = value
        elif option := options.get(name):
            if option.name in defaults:
                raise InputError(f"{path} sets {key} twice, in two spellings. Remove one.")
            try:
                default = _default(option, value, path.parent)
                option.type_cast_value(ctx, default)
            except click.BadParameter as error:
                raise InputError(f"{path}, {key}: {error.message}") from error
            negated = f"--{name.replace('_', '-')}" in option.secondary_opts
            defaults[option.name] = not option.type_cast_value(ctx, default) if negated else default
        elif name not in (known := _all_keys(ctx)):  # One file may serve several commands.
            raise InputError(f"{path}: unknown key {key!r}. {_advice(name, value, known)}")
    ctx.default_map = {str(name): value for name, value in defaults.items()}


def _default(option: click.Option, value: Any, folder: Path) -> Any:
    """The value as it would be typed, with a path taken from the config file's folder."""

    def spelled(one: Any) -> Any:
        if isinstance(one, list | dict):
            raise click.BadParameter("expected one value, not a list or a table.")
        if isinstance(one, bool) and isinstance(option.flag_value, bool):
            return one
        if isinstance(option.type, click.Path) or (
            option.name in _FILES and not str(one).startswith("python:")
        ):
            return str(folder / Path(str(one)).expanduser())
        return str(one)

    if option.multiple:
        return [spelled(one) for one in (value if isinstance(value, list) else [value])]
    return spelled(value)


def _options(command: click.Command) -> dict[str, click.Option]:
    """A command's options, under their flags' names and their settings' names."""
    return {
        name.lstrip("-").replace("-", "_"): option
        for option in command.params
        if isinstance(option, click.Option) and option.name not in ("config", "help", "version")
        for name in (str(option.name), *option.opts, *option.secondary_opts)
    }


def _all_keys(ctx: click.Context) -> set[str]:
    def keys(command: click.Command | None) -> set[str]:
        if isinstance(command, click.Group):
            return set().union(*(keys(command.get_command(ctx, name)) for name in command.list_commands(ctx)))
        return set(_options(command)) if command else set()

    return keys(ctx.find_root().command) | set(TABLES)


def _advice(name: str, value: Any, known: set[str]) -> str:
    if name.endswith(("key", "secret", "api_token", "hf_token")):
        return "API keys come from the environment or .env, never from a config file."
    if close := difflib.get_close_matches(name, known, n=1):
        return f"Did you mean {close[0]}?"
    if isinstance(value, dict):
        return "Settings go at the top of the file, outside any table."
    return "Keys are named as the flags are: see --help."


def _use_encoding(ctx: click.Context, _: click.Parameter, encoding: str | None) -> None:
    from ali_agent.datasets import reading_as

    # The outermost context is closed even if a later flag is refused.
    ctx.find_root().with_resource(reading_as(encoding))


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    is_eager=True,  # Other flags read their files as they are parsed.
    expose_value=False,
    callback=_use_encoding,
    help="The encoding of your files that are not UTF-8, such as windows-1251 or gbk.",
)


def config_option(command: F) -> F:
    """`--config` and `--encoding`. Both act while the flags are parsed, so the command gets neither."""
    config = click.option(
        "--config",
        type=click.Path(path_type=Path),
        metavar="FILE",
        is_eager=True,
        expose_value=False,
        callback=_apply,
        help="A TOML file with defaults for these flags.",
    )
    return config(encoding_option(command))
