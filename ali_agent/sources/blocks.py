"""Recovers paragraphs, headings and list items from lines of text, which may be wrapped."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MARKER = re.compile(
    r"(?:(?P<bullet>[-*+•▪◦·–\uf0b7])|(?P<section>\d{1,3}(?:\.\d+)+\.?)|(?P<number>\(?\d{1,3}[.)])"
    r"|\(?(?P<roman>[ivx]{1,4})\)|\(?(?P<letter>[a-z])\))(?:\s+|$)"
)
_HEADING = re.compile(r"#{1,6}\s+")
_PAGE_NUMBER = re.compile(r"(?:page\s+)?\d+(?:\s*(?:of|/)\s*\d+)?", re.IGNORECASE)


class Block(NamedTuple):
    text: str  # On one line, without its marker.
    style: str | None  # The same for the items of one list. None for a paragraph or a heading.
    marker: str = ""
    closes: bool = False  # A line of it follows one that ends in a comma, as a list's closing words do.


def blocks(text: str) -> Iterator[Block]:
    raw = text.strip("\n").split("\n")
    lines = [" ".join(line.split()) for line in raw]
    width = max(70, *map(len, lines))
    parts: list[str] = []
    style, letter, mark = None, "", ""
    for number, (previous, line) in enumerate(zip(["", *lines], [*lines, ""], strict=True)):
        if number in (0, len(lines) - 1) and _PAGE_NUMBER.fullmatch(line):
            continue
        marker, heading = _MARKER.match(line), _HEADING.match(line)
        # A line that ends with room to spare was ended by its writer, not wrapped.
        room = len(previous) + len(line.partition(" ")[0]) < 0.8 * width
        if not line or marker or heading or _HEADING.match(previous) or (room and not line[0].islower()):
            if block := " ".join(parts).strip():
                yield Block(block, style, mark, any(part.endswith(",") for part in parts[:-1]))
                style, mark = None, ""  # Otherwise the marker stood alone, and its text is still to come.
            parts = []
        if marker:
            style = "letter" if letter + (marker["roman"] or "") in ("hi", "uv", "wx") else marker.lastgroup
            letter, mark = marker["letter"] or "", marker[0].strip()
            if marker["bullet"]:
                style = raw[number].partition(marker["bullet"])[0] + marker["bullet"]
        opening = marker or heading
        parts.append(line[opening.end() :] if opening else line)
