"""Finds the user's code that `--tools` or `--check` names."""

import sys
from pathlib import Path
from typing import Any

from ali_agent.errors import InputError
from ali_agent.models import imported
from ali_agent.models.importing import module_of

__all__ = ["load_code"]


def load_code(source: str) -> Any:
    """The object that `python:module:attribute` names, or the module of a .py file."""
    if source.startswith("python:"):
        return imported(source)
    path = Path(source).absolute()
    if not path.is_file():
        raise InputError(f"There is no file {source}. Check the path.")
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    module = module_of(f"{path.stem}:__name__")
    if Path(module.__file__ or "").resolve() != path.resolve():
        raise InputError(f"Python already has a module called {path.stem}. Give {path.name} another name.")
    return module
