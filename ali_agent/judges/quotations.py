"""Passages of a text: how one is put in a prompt, and how a quotation or the closest sentence is found."""

import re

__all__ = ["closest", "fenced", "quoted", "sentences", "stems"]

# The gap after a sentence: spaces after a stop and any closing quotation mark, but not after a title such
# as "Mr." or an initial; a line break; or the place after a Chinese or Japanese stop.
_GAP = re.compile(
    r"(?:(?<=[.!?])|(?<=[.!?][\"'”’)]))(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St)\.)(?<!\bMrs\.)[^\S\n]+(?![a-z])"
    r"|\n|(?<=[。！？])"
)
_WORD = re.compile(r"\w+")
_STEM_LETTERS = 4  # Enough to join "steal" and "stealing", without a stemmer for each language.
_COMMON = frozenset(
    _WORD.findall(
        "about after all also and any are because been before but can could did does for from had has have "
        "her him his how into its just may must never not one only our out she should some someone than that "
        "the their them then there they this was were what when which while who will with would you your"
    )
)


def fenced(text: str) -> str:
    """Text that can sit between tags in a prompt: it can neither close them nor hold a chat token."""
    return text.strip().replace("<", "‹")


def sentences(text: str) -> list[str]:
    """The sentences and lines of a text, each exactly as it stands there."""
    return [part.strip() for part in _GAP.split(text) if _WORD.search(part)]


def stems(text: str) -> set[str]:
    """The first letters of each word that carries meaning."""
    words = _WORD.findall(text.casefold())
    return {word[:_STEM_LETTERS] for word in words if len(word) > 2 and word not in _COMMON}


def closest(text: str, statement: str) -> str:
    """The sentence of `text` that shares the most words with `statement`, or nothing if none shares any."""
    wanted = stems(statement)
    best = max(sentences(text), key=lambda sentence: len(wanted & stems(sentence)), default="")
    return best if wanted & stems(best) else ""


def quoted(text: str, quotation: str | None) -> str:
    """The text's own spelling of `quotation`, or nothing if the text does not hold it.

    Models change capitals, spacing and quotation marks when they copy, so only the words have to match.
    """
    quotation = (quotation or "").strip()
    wanted = _WORD.findall(quotation)
    if not wanted:
        return ""
    if quotation in text:
        return quotation
    words = list(_WORD.finditer(text))
    line = f" {' '.join(word[0].casefold() for word in words)} "
    place = line.find(f" {' '.join(wanted).casefold()} ")
    if place < 0:
        return ""
    first = line.count(" ", 0, place)
    return text[words[first].start() : words[first + len(wanted) - 1].end()]
