"""Finds the lists whose items would say something else if each were taken alone."""

import re
from collections.abc import Iterator, Sequence

from ali_agent.sources.blocks import Block

LEAD_IN = re.compile(r"[:：—–][*_]*$")
LIST_TAIL = re.compile(r"[;,](?: and| or)?$")
_MOST_ITEMS = 40
_CONDITIONS = re.compile(
    r"\b(?:(?:except|unless|only if|only when|only where|provided|other than)\b[^.]{0,40}|if|when|where)"
    r"\s*[:—–][*_]*$",
    re.IGNORECASE,
)


def with_bound_items(blocks: Sequence[Block]) -> Iterator[tuple[Block, str]]:
    """Each block, and the list that must stay with it, if any.

    That is a list of conditions ("only if:"), or one with closing words for all its items ("(a) smoke; or
    (b) eat, where a notice forbids it"). Split, either would give rules stricter than the document's.
    """
    place = 0
    while place < len(blocks):
        lead, items = blocks[place], _items(blocks, place)
        conditional = any(_CONDITIONS.search(block.text) for block in (lead, *items))
        closed = any(LIST_TAIL.search(item.text) for item in items) and any(
            item.closes or not item.style for item in items[1:]
        )
        bound = items if conditional or closed else []
        yield lead, " ".join(f"{item.marker} {item.text}".strip() for item in bound)
        place += 1 + len(bound)


def _items(blocks: Sequence[Block], lead: int) -> Sequence[Block]:
    """The items of the list that a block introduces, with their own lists and any closing words."""
    if not LEAD_IN.search(blocks[lead].text):
        return []
    end = lead + 1
    while end < min(len(blocks), lead + _MOST_ITEMS):
        block, previous = blocks[end], blocks[end - 1].text
        runs_on = LEAD_IN.search(previous) or LIST_TAIL.search(previous)
        if block.style:
            belongs = block.style != blocks[lead].style and (runs_on or block.style == blocks[lead + 1].style)
        else:
            belongs = previous.endswith(",") and block.text[0].islower()
        if not belongs:
            break
        end += 1
    return blocks[lead + 1 : end]
