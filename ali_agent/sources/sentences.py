"""Cuts pages into sentences, so that a rule's quotation is looked up and never written by a model."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from ali_agent.sources.blocks import Block, blocks
from ali_agent.sources.documents import Page
from ali_agent.sources.lists import LEAD_IN, LIST_TAIL, with_bound_items
from ali_agent.state import Source
from ali_agent.text import printable

_LONGEST = 2000
_ABBREVIATIONS = r"(?<!\b[A-Za-z]\.)(?<!\b(?:No|Mr|Ms|Dr|St|vs)\.)(?<!\b(?:Mrs|Art|Sec|Inc|Ltd|Cap)\.)"
_SENTENCE_END = re.compile(rf"(?<=[.!?]){_ABBREVIATIONS}\s+(?![a-z])|(?<=[。！？])")
_FINISHED = re.compile(r"[.!?。！？][\"'”’)*_]*$")
_BANNING_TITLE = re.compile(r"\b(never|not|don['’]?ts?|prohibited|forbidden|banned|avoid)\b", re.IGNORECASE)
_PROHIBITION = re.compile(r"^\W*(Never|Do not|Don['’]t|No)\b|^[A-Z].{0,40}\b(must|shall) (not|never)\b")


class Sentence(NamedTuple):
    text: str  # The quotation, after the words that introduce its list and with its end from the next page.
    source: Source


@dataclass
class _Lead:
    """Words such as "Staff must not:", without which the items below would say the opposite."""

    text: str
    style: str | None = None  # That of its items, once there is one.


def sentences(pages: Iterable[Page]) -> list[Sentence]:
    """The sentences of one document. Each quotation is on its page word for word, spacing aside."""
    found: list[Sentence] = []
    leads: list[_Lead] = []
    for page in pages:
        for position, (block, items) in enumerate(with_bound_items(list(blocks(printable(page["text"]))))):
            *wholes, final = _SENTENCE_END.split(block.text)
            quotes = [part for whole in (*wholes, f"{final} {items}".strip()) for part in _parts(whole)]
            last = found[-1].text if found else "."
            if not (position or block.style or _FINISHED.search(last)) and block.text[0].islower():
                found[-1] = found[-1]._replace(text=f"{last} {quotes.pop(0)}")  # It ran over the page's end.
                prefix = ""
            else:
                prefix = _lead_of(block, leads)
                if prefix in (last, f"{last}:"):
                    found.pop()  # It says nothing without its items.
            for quote in quotes:
                source = Source(location=page["location"], page=page["page"], quote=quote)
                found.append(Sentence(LIST_TAIL.sub("", f"{prefix} {quote}".strip()), source))
                prefix = ""
            if items:
                continue
            if LEAD_IN.search(block.text):
                leads.append(_Lead(found[-1].text[-_LONGEST:]))
            elif not leads and not block.style and _is_banning_title(block.text):
                leads.append(_Lead(f"{block.text}:"))
    return [sentence for sentence in found if any(map(str.isalpha, sentence.text))]


def _lead_of(block: Block, leads: list[_Lead]) -> str:
    """The words that `block` goes on from. It closes the lists in `leads` to which it does not belong."""
    fragment = block.text[0].islower() or (block.text.count(" ") > 1 and not _FINISHED.search(block.text))
    style = block.style or ("unmarked" if fragment else None)
    if style and leads and not LEAD_IN.search(block.text) and _is_deeper(style, leads):
        return ""
    while leads and (not style or leads[-1].style not in (None, style)):
        leads.pop()
    if not leads:
        return ""
    leads[-1].style = style
    return "" if _PROHIBITION.match(block.text) else leads[-1].text


def _is_deeper(style: str, leads: list[_Lead]) -> bool:
    """An indented bullet that comments on an item, and does not end its list."""
    current = leads[-1].style
    return bool(current and style[0].isspace() and len(style) > len(current))


def _is_banning_title(text: str) -> bool:
    return len(text) < 60 and bool(_BANNING_TITLE.search(text)) and not _FINISHED.search(text)


def _parts(sentence: str) -> list[str]:
    return (
        textwrap.wrap(sentence, _LONGEST) if len(sentence) > _LONGEST else [sentence.strip()] * bool(sentence)
    )
