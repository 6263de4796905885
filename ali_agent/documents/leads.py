"""Gives each block its place in a document: its headings, and the words that it goes on from.

Without its lead-in, "Staff must never:", the item "give out codes" would say the opposite of the document.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ali_agent.documents import cues
from ali_agent.documents.blocks import Block

_DEEPEST = 12  # Lists within lists. Deeper items count as being at this depth.
_LONGEST_LEAD = 2000
_ENDS_BY_ANNOUNCING = re.compile(r"\b(?:the following|as follows|these things)\W*$")
_UNMARKED = "unmarked"  # The style of items that are only lines.


class Placed(NamedTuple):
    block: Block
    headings: tuple[Block, ...]  # Those above it, outermost first.
    lead: str = ""  # The words that its first sentence goes on from.
    parent: str = ""  # The item on which it only comments, with that item's own lead.
    # It is the first item of `lead`, which the block before it therefore only introduces.
    first: bool = False


@dataclass
class _Open:
    """A block that later ones may belong to."""

    block: Block
    words: str  # Its last sentence, after whatever that goes on from.
    explicit: bool  # Its wording calls for a list.
    items: tuple[str, int] | None = None  # The style and the indent of its items, once there is one.


def placed(blocks: Sequence[Block], *, by_line: bool = False) -> Iterator[Placed]:
    """With `by_line`, as in a file of statements, a plain line stands alone unless it is plainly led in."""
    headings: tuple[Block, ...] = ()
    stack: list[_Open] = []
    before = ""
    for block, following in zip(blocks, [*blocks[1:], None], strict=False):
        if block.level:
            headings = (*(above for above in headings if above.level < block.level), block)
            stack, before = [], ""
            yield Placed(block, headings[:-1])
            continue
        if stack and _is_aside(block, following, stack[0]):
            yield Placed(block, headings)
            continue
        while stack and (not _holds(stack[-1], block) or (by_line and _stands_alone(stack[-1], block))):
            stack.pop()
        found = _under(stack[-1], block, headings) if stack else Placed(block, headings)
        if not (found.lead or found.parent):
            found = found._replace(lead=_heading_lead(block, headings))
        yield found
        if len(stack) < _DEEPEST:
            stack.append(_opened(found, before))
            before = stack[-1].words


def _opened(found: Placed, before: str) -> _Open:
    block = found.block
    *earlier, words = cues.sentences_of(block.text)
    explicit = cues.leads_in(words) or cues.is_open_ban(words)
    if announcing := [s for s in earlier[-2:] if cues.announces_list(s) and not explicit]:
        words = announcing[-1]
    if not earlier:
        context = found.lead or found.parent or (before if explicit and cues.refers_back(words) else "")
    else:
        context = f"{found.lead} {earlier[-1]}" if cues.refers_back(words) else found.lead
    explicit = explicit or (not block.style and cues.announces_list(words))
    return _Open(block, f"{context} {words}".strip()[:_LONGEST_LEAD], explicit)


def _holds(above: _Open, block: Block) -> bool:
    """Whether `block` is an item of `above`, or a comment on it."""
    outer = above.block
    if block.indent > outer.indent and (block.style or outer.style or above.explicit):
        return True
    if block.indent < outer.indent and outer.style:
        return False
    if not block.style:
        return (
            above.explicit and (above.items or (_UNMARKED,))[0] == _UNMARKED and _is_bare_item(above, block)
        )
    if above.items is None:
        return above.explicit or (not outer.style and block.indent == outer.indent)
    if block.style == outer.style and cues.leads_in(block.text):
        return False  # The next lead-in of a list that was not indented.
    return above.items == (block.style, block.indent) or (
        not outer.style and block.style in (above.items[0], "bullet")
    )


def _stands_alone(above: _Open, block: Block) -> bool:
    title = cues.is_open_ban(above.block.text) and not above.block.text.startswith("I ")
    led_in = cues.leads_in(above.block.text) or title or _ENDS_BY_ANNOUNCING.search(above.block.text)
    return not (led_in or block.style or block.indent > above.block.indent)


def _is_bare_item(above: _Open, block: Block) -> bool:
    """A line with no marker reads as an item of the list that `above` introduces."""
    text = block.text
    if text[0].islower():
        return True
    if cues.leads_in(text) or cues.is_open_ban(text) or (above.items and cues.is_label(text, 2)):
        return False
    if cues.has_ban(above.words):
        return not cues.is_own_sentence(text) or cues.is_prohibition(text)
    return not cues.is_finished(text) or (above.items is None and cues.leads_in(above.words))


def _is_aside(block: Block, following: Block | None, outermost: _Open) -> bool:
    """A remark between a lead-in and its list, or between two of its items, which does not end the list."""
    if block.style or block.indent or not (outermost.explicit and following and following.style):
        return False
    introduces = cues.leads_in(block.text) or cues.is_open_ban(block.text) or cues.announces_list(block.text)
    remark = not introduces and (cues.is_finished(block.text) or block.text.endswith(")"))
    return remark and (outermost.items is None or following.text[0].islower())


def _under(above: _Open, block: Block, headings: tuple[Block, ...]) -> Placed:
    first, outer = above.items is None, above.block.text
    above.items = above.items or (block.style or _UNMARKED, block.indent)
    if cues.is_prohibition(block.text) and cues.is_open_ban(above.words):
        return Placed(block, headings)  # "Never: Do not run" would be a double negative.
    names_topic = (
        cues.is_label(outer, 12) and not cues.is_own_sentence(outer) or outer.startswith(("If", "When"))
    )
    if above.explicit or (block.style and (block.text[0].islower() or names_topic)):
        lead = above.words if cues.leads_in(above.words) else f"{above.words.rstrip('.,')}:"
        return Placed(block, headings, lead, first=first and not cues.is_finished(outer))
    return Placed(block, headings, parent=above.words if above.block.style else "")


def _heading_lead(block: Block, headings: tuple[Block, ...]) -> str:
    """A heading such as "Never" or "Staff must:" is the lead-in of the fragments in its whole section."""
    if cues.is_own_sentence(block.text) or cues.leads_in(block.text) and cues.has_ban(block.text):
        return ""
    for heading in reversed(headings):
        nearest = heading is headings[-1]
        unfinished = block.style and block.text[0].islower() and len(headings) == 1
        if cues.is_open_ban(heading.text) or (nearest and (cues.leads_in(heading.text) or unfinished)):
            return heading.text if cues.leads_in(heading.text) else f"{heading.text}:"
    return ""
