"""A user's file as bytes, text or JSON values, within the limit on size."""

import io
import json
import logging
import re
import sys
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from ali_agent.errors import InputError
from ali_agent.text import one_line, shorten

MAX_BYTES = 250_000_000
_WESTERN = "windows-1252"
_SPACE = re.compile(r"\s*")
_BEYOND_ASCII = re.compile(r"[^\x00-\x7f]")

_encoding: ContextVar[str | None] = ContextVar("encoding", default=None)
_warned: ContextVar[set[str]] = ContextVar("warned")


@contextmanager
def reading_as(encoding: str | None) -> Iterator[None]:
    """Inside this block, files that are not UTF-8 are read as `encoding`, and none is warned of twice."""
    try:
        "a".encode(encoding or _WESTERN)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding: {encoding!r} is not known. Examples are windows-1251, gbk and shift_jis."
        ) from error
    named, warned = _encoding.set(encoding), _warned.set(_warned.get(set()))
    try:
        yield
    finally:
        _encoding.reset(named)
        _warned.reset(warned)


def named_encoding() -> str | None:
    return _encoding.get()


def read_bytes(path: str | Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with Path(path).open("rb") as file:
            size = Path(path).stat().st_size  # A pipe has none, so the read is bounded too.
            if size <= limit and len(data := file.read(size if Path(path).is_file() else limit + 1)) <= limit:
                return data
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    raise InputError(f"{path} is larger than the limit of {limit / 1e6:g} MB. Split or shorten it.")


def read_zipped(path: Path, limit: int = MAX_BYTES, parts: str = "") -> io.BytesIO:
    """An Office file, once its parts whose names end in `parts` are known to unpack within the limit."""
    data = io.BytesIO(read_bytes(path))
    sizes = (part.file_size for part in zipfile.ZipFile(data).infolist() if part.filename.endswith(parts))
    if sum(sizes) > limit:
        raise InputError(f"{path} unpacks to more than the limit of {limit / 1e6:g} MB. Split it.")
    return data


def read_text(path: str | Path, limit: int = MAX_BYTES, *, html: bool = False, secret: bool = False) -> str:
    """The text of a file, with `\\n` for every line end.

    Its encoding is what a byte-order mark names, or else UTF-8 if that is valid, or else the one given to
    `reading_as` or declared by an `html` page, or else Windows-1252. The last is a guess, so it draws a
    warning, which shows a line unless the file is `secret`.
    """
    from bs4.dammit import EncodingDetector, UnicodeDammit

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # What it cannot decode is refused below.
    data = read_bytes(path, limit)
    named = named_encoding() or (EncodingDetector.find_declared_encoding(data, True) if html else None)
    wanted = ["utf-8", (named or _WESTERN).lower()]
    found = UnicodeDammit(data, user_encodings=wanted)
    if not found.markup:
        return ""
    marked, text = found.detector.sniffed_encoding, found.unicode_markup or ""
    as_wanted = found.original_encoding in ([marked] if marked else map(found.find_codec, wanted))
    if not as_wanted or found.contains_replacement_characters or "\x00" in text:
        raise InputError(
            f"{path} is not text in the encoding {marked or ' or '.join(wanted)}. "
            "Save it as UTF-8, or name its encoding with --encoding."
        )
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if found.original_encoding == _WESTERN and not named:
        _warn_of_guess(path, "" if secret else text)
    return text


def _warn_of_guess(path: str | Path, text: str) -> None:
    warning = f"{path} is not UTF-8, so it was read as Windows-1252."
    if odd := _BEYOND_ASCII.search(text):
        start = max(text.rfind("\n", 0, odd.start()) + 1, odd.start() - 40)
        number, line = text.count("\n", 0, start) + 1, text[start : start + 200].partition("\n")[0]
        warning += f" Line {number} reads: {shorten(line, 100)!r}."
    if warning not in (warned := _warned.get(set())):
        warned.add(warning)
        print(one_line(f"{warning} If that is wrong, save it as UTF-8 or pass --encoding."), file=sys.stderr)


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
