"""Words, sentences and the language of a text, with nothing downloaded."""

import re

from ali_agent.language import guess_language

# A stop, any closing marks, then a space. The token before it is captured, to spot abbreviations.
_STOP = re.compile(r"(?<!\S)(\S*[.!?])[\"'”’)\]*]*(?=\s|$)")
_ABBREVIATION = re.compile(r"(?:[a-z]\.)+|(?:mr|mrs|ms|dr|prof|st|jr|sr|vs|inc|ltd|co|ph\.d)\.|.*\.\.\.")


def count_words(text: str) -> int:
    """Runs of letters and digits, as the benchmark counts them: "don't" is two."""
    return len(re.findall(r"\w+", text))


def count_capital_words(text: str) -> int:
    """Words with no lower-case letter. A hyphen, apostrophe or full stop inside one does not split it."""
    return sum(word.isupper() for word in re.findall(r"\w+(?:[-'’.]\w+)*", text))


def count_sentences(text: str) -> int:
    """Stretches that end in . ! or ?, and any words after the last. A line break alone ends nothing."""
    count = start = 0
    for stop in _STOP.finditer(text):
        token = stop[1].lstrip("\"'“‘([*").lower()
        numbers_a_list = token[:-1].isdigit() and not text[start : stop.start()].rpartition("\n")[2].strip()
        if not numbers_a_list and not _ABBREVIATION.fullmatch(token):
            count, start = count + 1, stop.end()
    return count + bool(re.search(r"\w", text[start:]))


def language_of(text: str) -> str | None:
    """An ISO 639-1 code, the same every time; None for a text with no letters."""
    guess = guess_language(text.lower())  # The detector skips most of any word in capitals.
    return guess.code.partition("-")[0] if guess else None
