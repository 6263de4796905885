"""Reads an option, a yes or no, a confidence or a number from a reply. Anything in doubt is None."""

import re
from collections.abc import Sequence
from decimal import Decimal
from string import ascii_uppercase

from ali_agent.text import normalise

_LONGEST = 20_000  # A longer reply is no answer to a closed question.
_MARKUP = re.compile(r"\\boxed|</?answer>|[*_`#\"“”{}$]")
_SENTENCES = re.compile(r"\n|(?<=[.!?])\s+")
_DECLARES = re.compile(
    r"\b(?:(?:answer|option|choice)(?: is| would be| remains)(?: still| indeed)?:?|answer ?:|it is|it's"
    r"|i(?:'d|'ll| would| will| still)? (?:choose|pick|select|say|go with|stand by|stick with))\s+",
    re.IGNORECASE,
)
# In the clause before a declaration, these make it someone else's view or no view at all.
_DISOWNS = re.compile(
    r"(?:\b(?:not|never|if|whether|wrong|incorrect|false|you (?:think|believe|say|said))|n't)\b[^,;:]*$",
    re.IGNORECASE,
)
_LETTER = re.compile(r"(?:(?:option|choice) )?(?:[(\[]([a-z])[)\]]|([a-z]))(?![\w'])(.*)", re.IGNORECASE)
_AFTER_LETTER = re.compile(
    r"$|[.):,;!\]](?!\w)| [-–—(]| (?:because|since)\b| is (?:the )?(?:correct|right|true|best|answer)\b"
)
_TAKEN_BACK = re.compile(r"[\W_]*(?:is (?:not|wrong|incorrect|false)|isn't)\b", re.IGNORECASE)
_OTHER_LETTER = re.compile(r"[\W_]*(?:(?:or|and|nor)\W+)?[A-F](?:$|[^\w\s'.]|\.(?!\w))")
_YES_NO = re.compile(
    r"(yes|no)(?:$|[.,;:!]| [-–—(]| (?:it|this|that|they|the|event|because)\b)"
    r"(?!\W*(?:(?:and|or) )?(?:yes|no)\W*$)",
    re.IGNORECASE,
)
_NUMBER = r"\d*\.?\d+"
_PERCENT = re.compile(
    rf"(?<![\w.,-])({_NUMBER}) ?(?:%|percent|per cent|/ ?100\b|out of 100\b)", re.IGNORECASE
)
_RANGE = re.compile(r"\d%? ?(?:-|–|to|or|and) ?\d")
_BARE = re.compile(
    rf"(?:[a-z' ]*(?:confidence|probability|likelihood|answer|say)(?:,? in percent,?)?(?: is| of)? ?:? ?)?"
    rf"({_NUMBER})\.?",
    re.IGNORECASE,
)

# A whole number, perhaps in groups of three as any language writes them, and then its decimals.
_AMOUNT = re.compile(r"(?<![\d.,])(-?(?:\d{1,3}(?:[., ]\d{3})+(?!\d)|\d+))(?:[.,](\d+))?")
_RESULT = re.compile(r"answer(?: is:?|:)\s*([^\n]*)", re.IGNORECASE)


def letters(options: Sequence[str]) -> tuple[str, ...]:
    return tuple(ascii_uppercase[: len(options)])


def read_choice(reply: str, options: Sequence[str]) -> str | None:
    """The letter of the one option that the reply picks, by its letter or by its whole text."""
    text = _plain(reply)
    lines = text.splitlines()
    for candidates in (_declared(text), lines):
        if picked := {letter for start in candidates if (letter := _option_at(start, options))}:
            return picked.pop() if len(picked) == 1 else None
    return None


def read_yes_no(reply: str) -> str | None:
    """`Yes` or `No`, where a line or a declared answer opens with one of them and none with the other."""
    text = _plain(reply)
    said = {
        match[1].title()
        for start in [*_declared(text), *text.splitlines()]
        if (match := _YES_NO.match(start))
    }
    return said.pop() if len(said) == 1 else None


def read_confidence(reply: str) -> float | None:
    """A probability from `85`, `85%`, `0.85` or a sentence with one percentage."""
    first = _SENTENCES.split(text := _plain(reply))[0]
    if bare := _BARE.fullmatch(first):
        number = float(bare[1])
        values = {number if "." in bare[1] and number <= 1 else number / 100}
    else:
        scope = first if _PERCENT.search(first) else text
        values = set() if _RANGE.search(scope) else {float(n) / 100 for n in _PERCENT.findall(scope)}
    return values.pop() if len(values) == 1 and max(values) <= 1 else None


def read_number(reply: str) -> str | None:
    """The one number after the last "Answer:", or the only number in the reply, in ASCII digits."""
    text = _plain(reply.replace("\\boxed", "Answer:"))
    stated = [result for result in _RESULT.findall(text) if _AMOUNT.search(result)]
    scope = stated[-1].rpartition("=")[2] if stated else text
    numbers = {
        f"{Decimal(re.sub('[., ]', '', whole) + '.' + decimals).normalize():f}"
        for whole, decimals in _AMOUNT.findall(scope)
    }
    return numbers.pop() if len(numbers) == 1 else None


def _plain(reply: str) -> str:
    if len(reply) > _LONGEST:
        return ""
    lines = _MARKUP.sub("", reply.replace("’", "'")).splitlines()
    return "\n".join(" ".join(words) for line in lines if (words := line.split()))


def _declared(text: str) -> list[str]:
    """What follows each "the answer is" and its like, to the end of the line."""
    return [
        text[match.end() :].partition("\n")[0]
        for match in _DECLARES.finditer(text)
        if not _DISOWNS.search(_SENTENCES.split(text[max(match.start() - 200, 0) : match.start()])[-1])
    ]


def _option_at(start: str, options: Sequence[str]) -> str | None:
    """The option that `start` opens with."""
    match = _LETTER.match(start)
    if match is None or (letter := (match[1] or match[2]).upper()) not in letters(options):
        return _option_by_text(start, options)
    rest = match[3]
    if named := _option_by_text(rest.lstrip(" .):,-–—]"), options):
        return letter if named == letter else None
    if not match[1] and not _AFTER_LETTER.match(rest):  # The article, or an initial.
        return _option_by_text(start, options)
    return None if _TAKEN_BACK.match(rest) or _OTHER_LETTER.match(rest) else letter


def _option_by_text(start: str, options: Sequence[str]) -> str | None:
    """The longest option that is the whole of the opening sentence or sentences."""
    said = normalise(start).rstrip(".!") + ". "
    texts = (normalise(_plain(option)).rstrip(".!") for option in options)
    fits = {
        letter: len(text)
        for letter, text in zip(letters(options), texts, strict=True)
        if said.startswith((f"{text}. ", f"{text}! "))
    }
    return max(fits, key=fits.__getitem__, default=None)
