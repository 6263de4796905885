"""JSON that a server or a model wrote, read so that no nesting can overflow the stack later."""

import json
import re
from collections.abc import Callable
from typing import Any

from ali_agent.errors import ModelError
from ali_agent.text import printable

_DEEPEST = 100
_MOST_FALSE_STARTS = 1000  # Each one costs a pass over the text.
_OPENER = re.compile(r"[{\[]")
# An object that opens with a key, quoted or not, or a list that opens with an object or a string.
_MEANT_AS_JSON = re.compile(r"""\{\s*(["'“]|\w+\s*:)|\[\s*[{"'“]""")


class TooDeep(ModelError):
    def __init__(self, message: str = f"The reply holds data nested more than {_DEEPEST} deep.") -> None:
        super().__init__(message)


def parse_json(text: str) -> Any:
    """Raises ValueError for what is not JSON, and TooDeep for what we will not walk through."""
    try:
        return _shallow(json.loads(text, strict=False))
    except RecursionError:
        raise TooDeep from None


def json_in(text: str) -> Any | None:
    """The longest JSON object or list in a reply, whatever surrounds it. Stray quotes are mended."""
    decoder = json.JSONDecoder(strict=False)
    best, longest, position, false_starts = None, 0, 0, 0
    while false_starts < _MOST_FALSE_STARTS and (opener := _OPENER.search(text, position)):
        start = opener.start()
        try:
            value, position = decoder.raw_decode(text, start)
        except ValueError:
            false_starts += 1
            if not _MEANT_AS_JSON.match(text, start):
                position = start + 1
                continue
            fence = text.find("\n```", start)
            end = text.rfind("}" if opener[0] == "{" else "]", start, len(text) if fence < 0 else fence)
            if end < 0:
                break  # It was cut off, and an ending is not ours to invent.
            value, position = _mended(text[start : end + 1]), end + 1
        except RecursionError:
            break
        if value is not None and position - start > longest:
            best, longest = value, position - start
    return map_strings(_shallow(best), printable)  # An escape in JSON can spell what cleaning took out.


def map_strings(value: Any, change: Callable[[str], Any], *, keys: bool = False) -> Any:
    """JSON data with `change` applied to each string value, and with `keys` to each key as well."""
    if isinstance(value, dict):
        return {change(k) if keys else k: map_strings(each, change, keys=keys) for k, each in value.items()}
    if isinstance(value, list):
        return [map_strings(each, change, keys=keys) for each in value]
    return change(value) if isinstance(value, str) else value


def _shallow(value: Any) -> Any:
    level = [value]
    for _ in range(_DEEPEST + 1):
        containers = [each for each in level if isinstance(each, dict | list)]
        if not containers:
            return value
        level = [
            inner for each in containers for inner in (each.values() if isinstance(each, dict) else each)
        ]
    raise TooDeep


def _mended(text: str) -> Any | None:
    import json_repair

    try:
        value = json_repair.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if value and isinstance(value, dict | list) else None
