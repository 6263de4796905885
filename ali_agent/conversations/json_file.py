"""Reads the entries of a JSON or JSON Lines file with their line numbers, so that an error can name one."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ali_agent.datasets import read_text
from ali_agent.errors import InputError

__all__ = ["read_entries"]

_DECODER = json.JSONDecoder()
_BETWEEN_VALUES = re.compile(r"[\s,:]*")


def read_entries(path: Path, keys: Sequence[str], most_bytes: int) -> Iterator[tuple[int, Any]]:
    """The values of a JSON Lines file, or of a JSON list that stands alone or under one of `keys`."""
    text = read_text(path, most_bytes)
    try:
        values = list(_values(text, 0))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: this is not JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path} is nested too deeply, or holds a number that is too long.") from None
    if len(values) == 1:
        start, whole = values[0]
        key = next(
            (key for key in keys if isinstance(whole, dict) and isinstance(whole.get(key), list)), None
        )
        if key:
            members = list(_values(text, start + 1))  # Names and values take turns.
            pairs = zip(members[::2], members[1::2], strict=True)
            start, whole = next(value for (_, name), value in pairs if name == key)
        if isinstance(whole, list):
            values = list(_values(text, start + 1))
    line, counted = 1, 0
    for start, value in values:
        line, counted = line + text.count("\n", counted, start), start
        yield line, value


def _values(text: str, position: int) -> Iterator[tuple[int, Any]]:
    """Each value and where it starts, up to the end of the text or of the list or object that holds them."""
    closers = "]}" if position else ""
    while (gap := _BETWEEN_VALUES.match(text, position)) and (start := gap.end()) < len(text):
        if text[start] in closers:
            return
        value, position = _DECODER.raw_decode(text, start)
        yield start, value
