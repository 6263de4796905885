"""Small helpers for text that comes from users, models and the web."""

import hashlib
import re

__all__ = ["digest", "normalise", "one_line", "printable", "shorten"]

# A terminal's colour or cursor code (ESC [ ...), or its title or link code (ESC ] ... up to its terminator).
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
# Control characters other than tab and newline, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNENCODABLE = re.compile("[\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Drop terminal escapes and control characters (not tab or newline), and replace lone surrogates."""
    return _UNENCODABLE.sub("\ufffd", _CONTROLS.sub("", _ESCAPES.sub("", text)))


def normalise(text: str) -> str:
    """The form in which two statements count as the same: letter case and spacing are ignored."""
    return " ".join(text.casefold().split())


def digest(*parts: object) -> str:
    """A short, stable hash of `parts`."""
    joined = "\x1f".join(str(part) for part in parts)
    return hashlib.sha256(joined.encode("utf-8", "surrogatepass")).hexdigest()[:16]


def one_line(text: str) -> str:
    """Printable text with no line break of any kind, so that it cannot start a line of a log."""
    return " ".join(printable(text).split())


def shorten(text: str, limit: int) -> str:
    """One printable line of at most `limit` characters."""
    line = one_line(text)
    return line if len(line) <= limit else line[: limit - 1] + "…"
