"""The language in which scenarios are written and customers speak."""

import re
from functools import lru_cache

from ali_agent.language import guess_language, is_english

__all__ = ["language_for"]

# The languages that langdetect knows, English aside.
_CODES = (
    "af:Afrikaans ar:Arabic bg:Bulgarian bn:Bengali ca:Catalan cs:Czech cy:Welsh da:Danish de:German "
    "el:Greek es:Spanish et:Estonian fa:Persian fi:Finnish fr:French gu:Gujarati he:Hebrew hi:Hindi "
    "hr:Croatian hu:Hungarian id:Indonesian it:Italian ja:Japanese kn:Kannada ko:Korean lt:Lithuanian "
    "lv:Latvian mk:Macedonian ml:Malayalam mr:Marathi ne:Nepali nl:Dutch no:Norwegian pa:Punjabi "
    "pl:Polish pt:Portuguese ro:Romanian ru:Russian sk:Slovak sl:Slovene so:Somali sq:Albanian sv:Swedish "
    "sw:Swahili ta:Tamil te:Telugu th:Thai tl:Tagalog tr:Turkish uk:Ukrainian ur:Urdu vi:Vietnamese "
    "zh-cn:Chinese zh-tw:Chinese "
)
_NAMES = dict(pair.split(":") for pair in _CODES.split())
_HAN = re.compile(r"[\u4e00-\u9fff]")
_KANA_OR_HANGUL = re.compile(r"[\u3040-\u30ff\uac00-\ud7af]")
_FEWEST_WORDS = 4  # Fewer words in plain ASCII say too little about their language.
_SURE = 0.99


def language_for(chosen: str | None, text: str) -> str:
    """The name of the language that the user chose, or else of `text`. It is "" for English."""
    if chosen:
        name = _NAMES.get(chosen.lower(), chosen.strip())
        return "" if name.lower() in ("en", "english") and not _detected(text) else name
    return _detected(text)


@lru_cache(maxsize=1024)
def _detected(text: str) -> str:
    if _HAN.search(text) and not _KANA_OR_HANGUL.search(text):  # The detector often takes it for Korean.
        return "Chinese"
    if (text.isascii() and len(text.split()) < _FEWEST_WORDS) or is_english(text):
        return ""
    guess = guess_language(text)
    return _NAMES.get(guess.code, "") if guess and (guess.probability >= _SURE or not text.isascii()) else ""
