"""The statements of a text or Markdown file, which has one on each line."""

import re
from collections.abc import Collection, Iterator
from itertools import chain, pairwise

from ali_agent.datasets.grids import Line
from ali_agent.documents import Block, cues, markdown_outline, placed
from ali_agent.text import normalise, shorten

_HEADING = re.compile(r"(#+)(?:\s+|$)")
_BULLET = re.compile(r"(?:[-*•]|\d{1,4}[.)])\s+")


def listed(text: str, headers: Collection[str], *, is_markdown: bool) -> Iterator[Line]:
    """An item keeps the words that introduce its list. Headings are dropped, and so is one of `headers`."""
    found = _line_blocks(markdown_outline(text) if is_markdown else text)
    first = next((block for block in found if not block.level), None)
    if first and normalise(first.text).rstrip(":") in headers:
        found.remove(first)
    for this, following in pairwise(chain(placed(found, by_line=True), [None])):
        if this and not this.block.level and not (following and following.first):
            # The outline of a Markdown file has other line numbers than the file.
            place = repr(shorten(this.block.text, 30)) if is_markdown else f"line {this.block.page}"
            yield Line(place, [f"{this.lead or this.parent} {this.block.text}".strip()])


def _line_blocks(text: str) -> list[Block]:
    """A block for each line, with the line's number as its page. Only a list item may be wrapped."""
    found: list[Block] = []
    previous = ""
    for number, raw in enumerate(text.split("\n"), 1):
        line = raw.strip()
        indent = len(raw) - len(raw.lstrip())
        opening = _HEADING.match(line) or _BULLET.match(line)
        if not (words := line[opening.end() :] if opening else line):
            pass
        elif opening and line[0] == "#":
            found.append(Block(words, level=len(opening[1]), page=number))
        elif (
            not opening
            and previous
            and found[-1].style
            and indent > found[-1].indent
            and _wraps(previous, line)
        ):
            found[-1] = found[-1]._replace(text=f"{found[-1].text} {line}")
        else:
            found.append(Block(words, "bullet" if opening else None, indent, page=number))
        previous = words
    return found


def _wraps(previous: str, line: str) -> bool:
    return not cues.is_finished(previous) and cues.continues(previous, line, full=False)
