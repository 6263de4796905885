"""A user's file as bytes, text or JSON values, within the limit on size."""

import json
import re
from pathlib import Path
from typing import Any

import charset_normalizer

from ali_agent.errors import InputError

MAX_BYTES = 250_000_000
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SPACE = re.compile(r"\s*")


def read_bytes(path: str | Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with Path(path).open("rb") as file:
            # A pipe has no size, so the read is bounded too.
            if Path(path).stat().st_size <= limit and len(data := file.read(limit + 1)) <= limit:
                return data
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    raise InputError(f"{path} is larger than the limit of {limit / 1e6:g} MB. Split or shorten it.")


def read_text(path: str | Path, limit: int = MAX_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or Windows-1252 file, with `\\n` for every line end."""
    match = charset_normalizer.from_bytes(
        read_bytes(path, limit), cp_isolation=_ENCODINGS, threshold=0.6, preemptive_behaviour=False
    ).best()
    if match is None or "\x00" in str(match):
        raise InputError(
            f"{path} is not text in the UTF-8, UTF-16 or Windows-1252 encoding. Save it as UTF-8."
        )
    return str(match).replace("\r\n", "\n").replace("\r", "\n")


def json_values(path: Path, text: str) -> list[Any]:
    """The values of a JSON Lines file or the members of a JSON list. A lone object is a list of one."""
    decoder, values, end = json.JSONDecoder(), [], 0
    try:
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            value, end = decoder.raw_decode(text, space.end())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.") from error
    return values[0] if len(values) == 1 and isinstance(values[0], list) else values
