"""What a rule takes from its section: the heading in its own words, and the passage that a judge reads."""

import re
from collections.abc import Sequence

from ali_agent.documents import MARKER, Block, cues
from ali_agent.sources.sentences import Sentence
from ali_agent.sources.wording import gist

_LONGEST_PASSAGE = 1000
_LONGEST_HEADING = 120
_NUMBERING = re.compile(r"^\d+(?:\.\d+)*\s+")


class Sections:
    """The sections of one document."""

    def __init__(self, sentences: Sequence[Sentence]) -> None:
        self._sentences = sentences
        self._places = {sentence: place for place, sentence in enumerate(sentences)}
        tops = {s.place.headings[0] if s.place.headings else s.place.block for s in sentences}
        # A heading with the whole document under it is its title, which tells no rule from another.
        self._title = tops.pop() if len(tops) == 1 else None

    def under_heading(self, rule: str, sentence: Sentence) -> str:
        """The rule after its heading, unless the heading adds nothing to it."""
        headings = [heading for heading in sentence.place.headings if heading != self._title]
        # The nearest heading may be as bare as "Requirements". One that bans matters at any distance.
        kept = [h for h in sentence.place.headings if h in headings[-2:] or cues.has_ban(h.text)]
        names = [_name(heading) for heading in kept if _adds_to(rule, heading)]
        return ": ".join([*names, rule])

    def passage(self, sentence: Sentence) -> str:
        """The headings, and as many of the section's sentences around this one as fit the limit."""
        start = self._places[sentence]
        end, room = start + 1, _LONGEST_PASSAGE - len(sentence.text)
        # What follows a rule is read first, since that is where exceptions usually are.
        while True:
            before = (start, end)
            if (cost := self._cost(end, sentence)) <= room:
                end, room = end + 1, room - cost
            if (cost := self._cost(start - 1, sentence)) <= room:
                start, room = start - 1, room - cost
            if (start, end) == before:
                break
        headings = " > ".join(map(_name, sentence.place.headings))
        parts = [f"{headings}:"] if headings else []
        for place in range(start, end):
            this = self._sentences[place]
            opens_block = place == start or this.place is not self._sentences[place - 1].place
            parts.append(f"{this.place.block.marker if opens_block else ''} {this.text}".strip())
        return " ".join(parts)

    def _cost(self, place: int, sentence: Sentence) -> int:
        """The length of the sentence at `place`, or too much if it is in another section."""
        other = self._sentences[place] if 0 <= place < len(self._sentences) else None
        if other is None or other.place.block.level or other.place.headings is not sentence.place.headings:
            return 2 * _LONGEST_PASSAGE
        return len(other.text) + 1


def _name(heading: Block) -> str:
    marker = MARKER.match(heading.text)
    return _NUMBERING.sub("", heading.text[marker.end() if marker else 0 :]).rstrip(":：. ")[
        :_LONGEST_HEADING
    ]


def _adds_to(rule: str, heading: Block) -> bool:
    if cues.is_prohibition(heading.text) and not cues.refers_back(heading.text):
        return False  # It is a rule itself.
    if cues.is_open_ban(heading.text):
        return False  # It is the lead-in of the sentences that need it.
    return not set(gist(_name(heading))) <= set(gist(rule))
