"""Finds the user's own code that `module:attribute` names."""

import os
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from ali_agent.errors import InputError
from ali_agent.models.faults import excerpt
from ali_agent.text import digest


def imported(name: str) -> Any:
    """The object that `module:attribute` names, with or without `python:` before it."""
    module, attribute = _parts(name)
    try:
        return reduce(getattr, attribute.split("."), module_of(name))
    except AttributeError:
        raise InputError(f"The module {module} has nothing called {attribute}.") from None


def module_of(name: str) -> ModuleType:
    module = _parts(name)[0]
    if os.getcwd() not in sys.path:
        sys.path.insert(0, os.getcwd())
    try:
        return import_module(module)
    except SystemExit as error:
        raise InputError(
            f"Importing {module} called sys.exit({excerpt(repr(error.code))}). "
            'Put what it runs as a script under `if __name__ == "__main__":`.'
        ) from None
    except Exception as error:  # noqa: BLE001 - A user's module can raise anything.
        missing = isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}.")
        fix = " Run ali-agent from the folder that holds it, or set PYTHONPATH." if missing else ""
        raise InputError(
            f"Importing {module} raised {type(error).__name__}: {excerpt(str(error))}.{fix}"
        ) from None


def revision_of_code(name: str) -> dict[str, str]:
    """What a run records about the user's code: a hash of its module's file, if it has one."""
    file = Path(getattr(module_of(name), "__file__", None) or "")
    return {"revision": digest(file.read_bytes())} if file.is_file() else {}


def _parts(name: str) -> tuple[str, str]:
    module, _, attribute = name.removeprefix("python:").partition(":")
    if not module or not attribute:
        raise InputError("Write it as python:module:attribute, such as python:my_app:answer.")
    return module.removesuffix(".py").replace("/", "."), attribute
