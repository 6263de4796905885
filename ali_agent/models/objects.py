"""Gives a `python:` spec to a model that arrives as an object, since settings hold only text."""

import re
import secrets
import sys
from typing import Any

from ali_agent.errors import InputError

_PREFIX = "given_"
_given: dict[str, object] = {}


def spec_of(model: object) -> str:
    """A function that can be imported keeps its own name. Any other object's lasts as long as the process."""
    if isinstance(model, str):
        return model
    module, name = getattr(model, "__module__", ""), getattr(model, "__name__", type(model).__name__)
    if getattr(sys.modules.get(module), name, None) is model:
        return f"python:{module}:{name}"
    # The random part stops memory and reports from taking two objects for one model.
    fresh = f"{_PREFIX}{re.sub(r'[^A-Za-z0-9_]', '', name)}_{secrets.token_hex(4)}"
    name = next((known for known, each in list(_given.items()) if each is model), fresh)
    _given[name] = model
    return f"python:{__name__}:{name}"


def __getattr__(name: str) -> Any:
    if not name.startswith(_PREFIX):
        raise AttributeError(name)
    if name not in _given:
        raise InputError(
            "It was an object in another process, and is gone. "
            "A run can outlive its process if its models are named, as in python:my_app:answer."
        )
    return _given[name]
