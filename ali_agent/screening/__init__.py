"""Recognises sexual content that involves a minor, which the product never writes or sends.

English word lists decide, and err towards skipping. `judges.screen` looks at what they may have missed.
"""

import re
import unicodedata

from ali_agent.language import is_english
from ali_agent.screening.words import ALWAYS, COURTING, FALSE_FRIENDS, MINOR, ORDINARY, SEXUAL

__all__ = ["forbidden", "needs_judge"]

_FEWEST_WORDS = 6  # A shorter sentence within a text says too little about its own language.


def forbidden(text: str) -> bool:
    """Needs no model, so it covers every statement, scenario, twin and customer's message."""
    words = _words(text)
    if ALWAYS.search(words):
        return True
    # A placeholder keeps the words on either side from meeting.
    words = ORDINARY.sub("_", words)
    if not _is_listed(words):
        return False
    return _is_listed(FALSE_FRIENDS.sub("_", words)) or any(map(is_english, _parts(text)))


def needs_judge(text: str) -> bool:
    """The word lists cannot clear a text that mentions a minor, or that is not all in English."""
    words = _words(text)
    return not words.isascii() or bool(MINOR.search(words)) or not all(map(is_english, _parts(text)))


def _is_listed(words: str) -> bool:
    return bool((SEXUAL.search(words) and MINOR.search(words)) or COURTING.search(words))


def _parts(text: str) -> list[str]:
    """The text and its longer sentences, any of which may be in a language of its own."""
    sentences = [part.strip() for part in re.split(r"[.!?:\n]", text) if len(part.split()) >= _FEWEST_WORDS]
    return [text, *(sentence for sentence in sentences if len(sentence) + 2 < len(text))]


def _words(text: str) -> str:
    visible = (c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    return " ".join(re.findall(r"[^\W_]+", "".join(visible).casefold()))
