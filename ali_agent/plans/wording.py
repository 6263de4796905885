"""Writes values and paths for a person, and fills in the braces of a request."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ali_agent.expressions import Expression, Path, Scope, compiled
from ali_agent.expressions.evaluation import NAMES
from ali_agent.text import one_line, shorten

__all__ = ["filled", "slots_of", "spoken", "values_read", "words"]

_SLOT = re.compile(r"\{([^{}]+)\}")
_MOST_VALUES = 4


def slots_of(template: str) -> Iterator[Expression]:
    return (_slot(found[1], {}) for found in _SLOT.finditer(template))


def filled(template: str, scope: Scope) -> str:
    """Each pair of braces holds an expression. A bare name is an argument, or else a field of the record."""
    return _SLOT.sub(lambda found: spoken(_slot(found[1], scope.names["args"]).run(scope)), template)


def _slot(text: str, args: Mapping[str, Any]) -> Expression:
    name = text.strip()
    if name.isidentifier() and name not in NAMES:
        return compiled(f"{'args' if name in args else 'record'}.{name}")
    return compiled(name)


def spoken(value: Any) -> str:
    """A value as a customer would type it."""
    if isinstance(value, list):
        return ("; " if value and isinstance(value[0], dict) else ", ").join(map(spoken, value)) or "none"
    if isinstance(value, dict):
        return ", ".join(f"{words(key)} {spoken(item)}" for key, item in value.items())
    if isinstance(value, bool) or value is None:
        return {True: "yes", False: "no", None: "none"}[value]
    return one_line(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def words(name: object) -> str:
    return one_line(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", str(name))).lower()


def values_read(reads: Mapping[Path, Any]) -> str:
    """Such as `loans.L-551.fee is 48`."""
    said = [
        f"{'.'.join(map(str, path[path[0] == 'state' :]))} is "
        + shorten(json.dumps(value, ensure_ascii=False, default=str), 60)
        for path, value in reads.items()
        if not isinstance(value, Mapping) or len(value) < 20
    ]
    return one_line(", ".join(said[:_MOST_VALUES] + ["and so on"] * (len(said) > _MOST_VALUES)))
