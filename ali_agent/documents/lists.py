"""Finds the lists whose items would say something else if each were taken alone."""

import re
from collections.abc import Iterator, Sequence

from ali_agent.documents.blocks import Block
from ali_agent.documents.cues import LIST_TAIL, has_ban, leads_in

_MOST_ITEMS = 40
# Words that introduce conditions or exceptions: "unless the customer:", "only if:", "in these cases:".
_CONDITIONS = re.compile(
    r"\b(?:(?:except|unless|only|provided|other than"
    r"|(?:if|when|where) (?:all|any|one|both|either|the following))\b"
    r"[^.]{0,60}|if|when|where|(?:these|following) (?:conditions|cases|circumstances|criteria)[^.]{0,30}"
    r"|exceptions?)\s*[:—–][*_]*$",
    re.IGNORECASE,
)
# Words that introduce alternatives, of which one is enough.
_ALTERNATIVES = re.compile(r"\b(?:(?:one|any|two) of|either)\b[^.]{0,40}[:—–][*_]*$", re.IGNORECASE)


def with_bound_items(blocks: Sequence[Block]) -> Iterator[tuple[Block, str]]:
    """Each block, and the list that must stay with it, if any.

    That is a list of conditions ("only if:"), of alternatives ("one of:"), or one with closing words for all
    its items ("(a) smoke; or (b) eat, where a notice forbids it"). Split, each would give rules stricter than
    the document's.
    """
    place = 0
    while place < len(blocks):
        lead, items = blocks[place], _items(blocks, place)
        bound = items if items and _is_one_rule(lead, items) else []
        yield lead, " ".join(f"{item.marker} {item.text}".strip() for item in bound)
        place += 1 + len(bound)


def _is_one_rule(lead: Block, items: Sequence[Block]) -> bool:
    ending = lead.text[-200:]
    # Where indents show no nesting, an item's exception may be meant for the items before it too.
    unnested = [item for item in items if item.style != "bullet"]
    conditional = any(_CONDITIONS.search(block.text[-200:]) for block in (lead, *unnested))
    closed = any(LIST_TAIL.search(item.text) for item in items) and any(
        item.closes or not item.style for item in items[1:]
    )
    return conditional or closed or bool(_ALTERNATIVES.search(ending) and not has_ban(ending))


def _items(blocks: Sequence[Block], place: int) -> Sequence[Block]:
    """The items of the list that a block introduces, with their own lists and any closing words."""
    lead, end = blocks[place], place + 1
    if not leads_in(lead.text):
        return []
    while end < min(len(blocks), place + _MOST_ITEMS):
        block, previous = blocks[end], blocks[end - 1].text
        if block.indent > lead.indent:
            belongs = True
        elif block.style:
            runs_on = leads_in(previous) or bool(LIST_TAIL.search(previous))
            same_list = block.style == blocks[place + 1].style and block.indent == blocks[place + 1].indent
            belongs = block.indent == lead.indent and block.style != lead.style and (runs_on or same_list)
        else:
            belongs = previous.endswith(",") and block.text[0].islower()
        if not belongs:
            break
        end += 1
    return blocks[place + 1 : end]
