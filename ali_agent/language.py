"""Tells which language a text is in."""

import re
import threading
from functools import cache
from typing import Any, NamedTuple

__all__ = ["Guess", "guess_language", "is_english"]

# Common English words that other languages in Latin letters hardly have, and most words in -ing.
_ONLY_ENGLISH = re.compile(
    r"the|and|not|never|always|must|should|shall|[wc]ould|with|without|that|this|these|those|their|them|they"
    r"|from|your?|only|about|its?|when|th[ae]n|his|him|she|were|are|been|being|because|people|can|cannot"
    r"|any|don|didn|doesn|what|which|who|while|into|out|up|off|our|there|some|have|has|if|after|before"
    r"|someone|anyone|everyone|[a-z]{2,}(?<!n)(?<!er)ing"
)
# Common English words that other languages have too.
_ALSO_ENGLISH = re.compile("i|an?|to|of|in|on|at|as|is|was|be|do|no|or|by|for|my|me|her|he|we|so|all|had")
_LEAST_SHARE = 0.25  # Of a text's words, that must be in the two lists.
_LOADING = threading.Lock()


class Guess(NamedTuple):
    code: str  # Such as `fr`.
    probability: float


def guess_language(text: str) -> Guess | None:
    """langdetect's best guess, the same one every time. None if the text has no letters."""
    from langdetect import LangDetectException

    with _LOADING:
        detector = _detectors().create()
    detector.append(text)
    try:
        return next((Guess(best.lang, best.prob) for best in detector.get_probabilities()), None)
    except LangDetectException:
        return None


def is_english(text: str) -> bool:
    """A detector often misreads short English, so it is asked only where common words do not tell."""
    words = re.findall(r"[^\W\d_]+", text.lower())
    telling, shared = (
        sum(1 for word in words if known.fullmatch(word)) for known in (_ONLY_ENGLISH, _ALSO_ENGLISH)
    )
    opens_in_english = text.startswith(("I ", "I'", "I’", "Never ", "Always ", "Do not ")) and len(words) < 10
    if opens_in_english or (telling and telling + shared >= _LEAST_SHARE * len(words)):
        return True
    guess = guess_language(text)
    return guess is None or guess.code == "en"


@cache
def _detectors() -> Any:
    from langdetect import PROFILES_DIRECTORY, DetectorFactory

    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory
