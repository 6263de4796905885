"""How the journal spells prompts. Most of a prompt is instructions and examples that many calls share.

A message's content is stored as a list of paragraphs. A paragraph that was written lately is replaced by
`{"same": HASH}`, where the hash is of its text.
"""

from collections import OrderedDict
from collections.abc import Sequence
from typing import Any, cast

from ali_agent.models.credentials import key_hider
from ali_agent.state import Message
from ali_agent.text import digest

_BREAK = "\n\n"
_SHORTEST_SHARED = 40  # A reference to a shorter paragraph would save nothing.
_MOST_REMEMBERED = 20_000
_LOST = "[This paragraph was lost with a damaged line of the journal.]"


class PromptWriter:
    """Prompts must reach the journal in the order in which they were packed."""

    def __init__(self) -> None:
        self._written: OrderedDict[str, None] = OrderedDict()

    def packed(self, messages: Sequence[Message]) -> list[dict[str, Any]]:
        hide = key_hider()
        return [{**m, "content": [*map(self._paragraph, hide(m["content"]).split(_BREAK))]} for m in messages]

    def _paragraph(self, text: str) -> str | dict[str, str]:
        if len(text) < _SHORTEST_SHARED:
            return text
        if (mark := digest(text)) in self._written:
            self._written.move_to_end(mark)
            return {"same": mark}
        self._written[mark] = None
        if len(self._written) > _MOST_REMEMBERED:
            self._written.popitem(last=False)
        return text


class PromptReader:
    """It must be given every prompt of the journal, in order."""

    def __init__(self) -> None:
        self._paragraphs: dict[str, str] = {}

    def unpacked(self, packed: Sequence[dict[str, Any]]) -> list[Message]:
        return [cast(Message, {**m, "content": _BREAK.join(map(self._text, m["content"]))}) for m in packed]

    def _text(self, paragraph: str | dict[str, str]) -> str:
        if not isinstance(paragraph, str):
            return self._paragraphs.get(paragraph["same"], _LOST)
        self._paragraphs[digest(paragraph)] = paragraph
        return paragraph
