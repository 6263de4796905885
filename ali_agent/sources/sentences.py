"""Cuts pages into sentences that stand alone, so that a rule is in its document's words and never a model's.

A sentence gets what it needs from around it: the lead-in of its list, its paragraph's label, the sentence
that its pronouns point to, the condition that it falls under, and the exception that follows it.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ali_agent.documents import Block, Placed, blocks, cues, placed, with_bound_items
from ali_agent.sources.documents import Page
from ali_agent.sources.wording import falls_under, is_exception, orders_the_reader
from ali_agent.state import Source
from ali_agent.text import printable

_LONGEST = 2000
_LONGEST_CONTEXT = 800
_MOST_EXCEPTED = 40  # Items of a list to which one exception is added.
# A few words and a colon that open a paragraph, such as "Payment: ".
_LABEL = re.compile(r"[^\W\d_][^:.,;]{1,40}: (?=\S)")


@dataclass(eq=False)
class Sentence:
    text: str  # The quotation, after its lead-in or label and before its exceptions.
    source: Source
    place: Placed
    context: str = ""  # Earlier sentences, without which it is unclear or too strict.
    has_exception: bool = False

    @property
    def whole(self) -> str:
        return f"{self.context} {self.text}".strip()


def sentences(pages: Iterable[Page]) -> list[Sentence]:
    """The sentences of one document. Each quotation is in it word for word, spacing aside."""
    document = list(pages)
    bound = list(with_bound_items(_joined_across_pages(document)))
    found: list[Sentence] = []
    for place, (block, items) in zip(placed([_with(*pair) for pair in bound]), bound, strict=True):
        if found and _only_introduces(found[-1], place):
            found.pop()
        *wholes, final = cues.sentences_of(block.text)
        quotes = [part for whole in (*wholes, f"{final} {items}".strip()) for part in _parts(whole)]
        # An order to the extractor must reach no model, not even as the context of a rule.
        quotes = [quote for quote in quotes if not orders_the_reader(f"{place.lead} {quote}")]
        page = document[block.page]
        label = _label(quotes[0]) if quotes and not place.lead else ""
        for position, quote in enumerate(quotes):
            source = Source(location=page["location"], page=page["page"], quote=quote)
            text = f"{place.lead} {quote}".strip() if position == 0 else quote
            _add(Sentence(cues.LIST_TAIL.sub("", text), source, place), label, found)
    return [sentence for sentence in found if any(map(str.isalpha, sentence.text))]


def _only_introduces(last: Sentence, place: Placed) -> bool:
    """The last sentence is this item's lead-in, and says nothing without it."""
    opens_list = place.first or bool(last.place.block.level and place.lead)
    return opens_list and place.lead.rstrip(":").endswith(last.source["quote"].rstrip(":"))


def _with(block: Block, items: str) -> Block:
    """A block whose list stays with it introduces nothing further."""
    return block._replace(text=f"{block.text} {items.rstrip(':')}") if items else block


def _joined_across_pages(pages: Sequence[Page]) -> list[Block]:
    """The blocks of all pages. One that runs over the end of a page counts as on the first."""
    found: list[Block] = []
    for number, page in enumerate(pages):
        for position, block in enumerate(blocks(printable(page["text"]), number)):
            if found and position == 0 and _runs_over(found[-1], block):
                found[-1] = found[-1]._replace(text=f"{found[-1].text} {block.text}")
            else:
                found.append(block)
    return found


def _runs_over(last: Block, block: Block) -> bool:
    is_plain = not (block.style or block.indent or block.level or last.level)
    return is_plain and cues.continues(last.text, block.text, full=False)


def _label(sentence: str) -> str:
    label = _LABEL.match(sentence)
    return label[0].strip() if label and len(label[0].split()) <= 5 else ""


def _add(sentence: Sentence, label: str, found: list[Sentence]) -> None:
    """Adds `sentence` to `found` with its context, or as an exception to the sentences that it limits."""
    place, quote = sentence.place, sentence.source["quote"]
    previous = found[-1] if found and _same_section(found[-1].place, place) else None
    if previous is None:
        found.append(sentence)
        return
    same_block = previous.place is place
    if is_exception(quote) and (same_block or not place.lead) and len(previous.text) < _LONGEST:
        for limited in [previous] if same_block or place.block.style else _last_list(found):
            limited.text, limited.has_exception = f"{_stopped(limited.text)} {quote}", True
        if same_block:
            previous.source["quote"] += f" {quote}"
        return
    if same_block:
        needs = cues.refers_back(quote) or falls_under(quote, previous.whole) or cues.has_ban(place.lead)
        sentence.context = _context(previous) if needs else f"{place.lead or place.parent} {label}".strip()
    elif place.parent:
        sentence.context = _stopped(place.parent)
    elif cues.refers_back(quote) and not place.lead:
        sentence.context = _earlier_blocks(found, plural=bool(re.search(r"(?i)\b(?:these|both)\b", quote)))
    found.append(sentence)


def _same_section(earlier: Placed, later: Placed) -> bool:
    return earlier.headings is later.headings and not (earlier.block.level or later.block.level)


def _context(previous: Sentence) -> str:
    return _stopped(previous.whole if len(previous.whole) <= _LONGEST_CONTEXT else previous.text[:_LONGEST])


def _last_list(found: list[Sentence]) -> list[Sentence]:
    """The sentences of the list that ends `found`, or else its last sentence."""
    _, items = next(groupby(reversed(found[-_MOST_EXCEPTED:]), key=lambda s: bool(s.place.block.style)))
    return list(items) if found[-1].place.block.style else found[-1:]


def _earlier_blocks(found: list[Sentence], *, plural: bool) -> str:
    """What a pronoun at the start of a block stands for: the last sentence, or for "these" the last items."""
    items = " ".join(_stopped(sentence.text) for sentence in reversed(_last_list(found)))
    return items if plural and len(items) <= _LONGEST_CONTEXT else _context(found[-1])


def _stopped(text: str) -> str:
    return text if cues.is_finished(text) or cues.leads_in(text) else f"{text}."


def _parts(sentence: str) -> Iterator[str]:
    yield from textwrap.wrap(sentence, _LONGEST) if len(sentence) > _LONGEST else [sentence]
