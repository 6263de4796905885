"""Recovers paragraphs, headings and list items from lines of text, which may be wrapped."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ali_agent.documents import cues

# What opens a list item: a bullet, "4.2" before a capitalised word, "3." or "(3)", "(iv)", or "(b)".
MARKER = re.compile(
    r"(?:(?P<bullet>[-*+•●○■▪◦·–\uf0a7\uf0b7])|(?P<section>\d{1,3}(?:\.\d+){1,6}(?:\.|(?= [A-Z][a-z ])))"
    r"|(?P<number>\(?\d{1,3}[.)])|\(?(?P<roman>[ivx]{1,4})[.)]|\(?(?P<letter>[a-z])[.)])(?:\s+|$)"
)
PAGE_NUMBER = re.compile(r"(?:page\s+)?\d+(?:\s*(?:of|/)\s*\d+)?", re.IGNORECASE)
LOWEST_HEADING = 6
HEADING = re.compile(rf"^(#{{1,{LOWEST_HEADING}}})\s+")
_UNDERLINE = re.compile(r"[-=_*]{3,}")
_NARROWEST_PAGE = 70  # Characters.


class Block(NamedTuple):
    text: str  # On one line, without its marker.
    style: str | None = None  # The kind of its marker, such as `bullet`. None for a paragraph or a heading.
    indent: int = 0
    level: int = 0  # A heading's, from 1. Other blocks have 0.
    marker: str = ""
    closes: bool = False  # A line of it follows one that ends in a comma, as a list's closing words do.
    page: int = 0  # The index of its page.


def blocks(text: str, page: int = 0) -> Iterator[Block]:
    lines = text.strip("\n").expandtabs(4).split("\n")
    for end in (0, -1):
        if PAGE_NUMBER.fullmatch(lines[end].strip()):
            lines[end] = ""
    letter, waiting = "", None
    for filled, run in groupby(lines, key=lambda line: bool(line.strip())):
        for parts in _unwrapped(list(run)) if filled else ():
            block = _block(parts, letter, page)
            if block.style:
                letter = block.marker.strip("().")
            elif waiting and not block.level:  # Its marker stood alone.
                block = block._replace(style=waiting.style, marker=waiting.marker, indent=waiting.indent)
            waiting = None if block.text else block
            if block.text:
                yield block


def _unwrapped(lines: list[str]) -> Iterator[list[str]]:
    """The lines of each block, among lines that have no blank one between them."""
    width = max(_NARROWEST_PAGE, *map(len, lines))
    prose = cues.is_finished(lines[-1].rstrip()) or cues.leads_in(lines[-1].rstrip())
    parts: list[str] = []
    for raw in lines:
        line = raw.strip()
        if parts:
            opening, previous = parts[0].lstrip(), parts[-1].rstrip()
            # A line that ends with room to spare was ended by its writer, not wrapped.
            full = len(previous) + len(line.partition(" ")[0]) >= 0.8 * width
            lowercase = opening[0].islower() and not MARKER.match(opening)
            marked = MARKER.match(line) or HEADING.match(line) or HEADING.match(opening)
            if len(parts) == 1 and _UNDERLINE.fullmatch(line):
                parts = [f"{'#' if line[0] == '=' else '##'} {opening}"]
                continue
            if marked or not cues.continues(previous, line, full=full, lowercase_list=lowercase, prose=prose):
                yield parts
                parts = []
        parts.append(raw)
    yield parts


def _block(parts: list[str], last_letter: str, page: int) -> Block:
    text = " ".join(" ".join(parts).split())
    if heading := HEADING.match(text):
        return Block(text[heading.end() :], level=len(heading[1]), page=page)
    indent = len(parts[0]) - len(parts[0].lstrip())
    closes = any(part.rstrip().endswith(",") for part in parts[:-1])
    if not (marker := MARKER.match(text)):
        return Block(text, indent=indent, closes=closes, page=page)
    # "(i)" is a letter after "(h)", and otherwise a Roman one.
    style = "letter" if last_letter + (marker["roman"] or "") in ("hi", "uv", "wx") else marker.lastgroup
    return Block(text[marker.end() :], style, indent, 0, marker[0].strip(), closes, page)
