"""Finds the user's code that `--tools` or `--check` names."""

import sys
from functools import reduce
from pathlib import Path
from typing import Any

from ali_agent.errors import InputError
from ali_agent.models.python import _import as import_users_module

__all__ = ["load_code"]


def load_code(source: str) -> Any:
    """The object that `python:module:attribute` names, or the module of `python:module` or of a .py file."""
    if source.startswith("python:"):
        name, _, attribute = source.removeprefix("python:").partition(":")
    else:
        path = Path(source).absolute()
        if not path.is_file():
            raise InputError(f"There is no file {source}. Check the path.")
        if str(path.parent) not in sys.path:
            sys.path.insert(0, str(path.parent))
        name, attribute = path.stem, ""
    module = import_users_module(name.removesuffix(".py").replace("/", "."))
    try:
        return reduce(getattr, filter(None, attribute.split(".")), module)
    except AttributeError:
        raise InputError(f"The module {name} has nothing called {attribute}.") from None
