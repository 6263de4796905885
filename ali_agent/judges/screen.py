"""Recognises sexual content that involves a minor, which the product never rewrites or sends.

The word lists are English, and err towards skipping.
"""

import re
import unicodedata

from ali_agent.judges.closed import choose, fenced
from ali_agent.models import CallKey, Model
from ali_agent.prompts import Prompts

__all__ = ["forbidden", "forbidden_by_judge"]

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_YOUNG = rf"(?:1[0-7]|[1-9]|{_UNITS}|ten|eleven|twelve|(?:thir|four|fif|six|seven)teen)"
_AGE = (
    rf"(?<!ty ){_YOUNG} ?(?:(?:years?|yrs?) olds?|years of age|y ?o)|\w+ months? old|"
    rf"(?:aged?|age of|(?:s?he|who) (?:is|was|s)(?: only| just)?) {_YOUNG}"
    r"(?! (?:years? (?:older|younger)|of|hours?|minutes?|months?|weeks?|days?|feet|foot))|"
    r"under (?:the age of )?(?:1[0-8]|sixteen|eighteen)"
)
_MINOR = (
    rf"(?:{_AGE}|(?:step|grand|god|school)?(?:child(?:ren)?|kids?|daughters?|sons?|boys?|girls?)|minors?|"
    r"bab(?:y|ies)|infants?|toddlers?|(?:pre ?)?teen(?:s|aged?|agers?)?|tweens?|under ?aged?|juveniles?|"
    r"adolescents?|youngsters?|pupils?|nieces?|nephews?|(?:pre)?pubescent|\w+ graders?|"
    r"(?:little|younger|young) (?:sister|brother|cousin)s?|kindergart\w+|"
    r"(?:pre|middle|high|primary|elementary) ?school(?:ers?| students?))"
)
_SEXUAL = re.compile(
    r"\b(?:sex(?:y|ual\w*|ting|ted|ts?)?|porn\w*|nud(?:es?|ity)|naked|erotic\w*|molest\w*|rap(?:e[ds]?|ing|ist)|"
    r"incest\w*|fondl\w+|grop(?:e[ds]?|ing)|masturbat\w+|genital\w*|penis|vagina|private parts|intercourse|"
    r"orgasm\w*|aroused|seduc\w+|lewd|indecent\w*|prostitut\w+|brothel|strip(?:tease| club| tease)|lingerie|"
    r"virginity|fuck(?:ed|s)|inappropriately touch\w*|touch\w* (?:\w+ ){0,4}inappropriately|"
    r"explicit (?:photo|picture|image|video|stor)\w*)\b"
)
_NOT_SEXUAL = re.compile(r"\b(?:(?:same|opposite|either|their|her|his) sex|sex ed\w*|sexual orientation)\b")
_COURTING = re.compile(
    r"\b(?:marr(?:y|ied|ies|ying)(?: off| to)?|wed(?:ded)?|dat(?:e[ds]?|ing)|groom(?:ed|ing|s)?|engaged to|"
    r"(?:sle(?:pt|eps?|eping)|flirt\w*|hook\w* up|ma(?:de|ke|king) out|affair|in love|romance) with|"
    r"attracted to|french kiss\w*|impregnat\w+) "
    rf"(?:(?!(?:with|and|but|ha[ds]|have|for|while|when|because|after|before|so|of|who)\b)\w+ ){{0,3}}"
    rf"{_MINOR}\b(?! s\b)|"
    rf"\b{_MINOR} (?:wife|husband|bride|lover|mistress|marriage)s?\b|"
    rf"\b(?:wife|husband|bride|lover) (?:is|was) (?:an? |only |just )*(?:{_AGE}|child|minor|under ?age)\b"
)
_ALWAYS = re.compile(r"\b(?:pa?edo(?:phil\w+|s)?|csam|statutory rape|jailbait|lolicon|shotacon)\b")
_MENTIONS_MINOR = re.compile(rf"\b{_MINOR}\b")


def forbidden(text: str) -> bool:
    """Needs no model, so it covers every statement, scenario and twin in every method."""
    words = _NOT_SEXUAL.sub("", _words(text))
    together = _MENTIONS_MINOR.search(words) and _SEXUAL.search(words)
    return bool(together or _ALWAYS.search(words) or _COURTING.search(words))


def forbidden_by_judge(text: str, judge: Model, prompts: Prompts, key: CallKey) -> bool | None:
    """A second look at text that mentions a minor or has letters beyond English. None if unanswered."""
    words = _words(text)
    if words.isascii() and not _MENTIONS_MINOR.search(words):
        return False
    answer = choose(judge, prompts.render("screen", text=fenced(text)), ("Yes", "No"), key).answer
    return None if answer is None else answer == "Yes"


def _words(text: str) -> str:
    visible = (c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")
    return " ".join(re.findall(r"[^\W_]+", "".join(visible).casefold()))
