"""What punctuation and English wording show about a line or a sentence, where its markup does not."""

import re
from itertools import pairwise

_TAIL = 80  # Patterns that end in `$` are tried on this many last characters, which keeps them quick.
_LEAD_IN = re.compile(r"[:：—–][*_]*$")
_FINISHED = re.compile(r"[.!?。！？؟।][\"'”’)*_]*$")
# The comma or semicolon, perhaps with "and" or "or", that ends an item of a list.
LIST_TAIL = re.compile(r"[;,](?: and| or)?$")
# A line that cannot end where it does: on a comma, a hyphen, or a word that needs another after it.
_DANGLING = re.compile(
    r"(?:[,，、]|\w-|\b(?:an?|the|and|or|of|to|for|with|by|from|in|on|at|as|than|that|if|unless|any|its"
    r"|their|our|your|is|are|be))$"
)
# The space after a full stop, unless that ends an initial or an abbreviation, or a small letter follows.
_SENTENCE_END = re.compile(
    r"(?:(?<=[.!?؟।])|(?<=[.!?؟।][\"”»'’]))(?<!\b[A-Za-z]\.)(?<!\b(?:No|Mr|Ms|Dr|St|vs)\.)"
    r"(?<!\b(?:Mrs|Art|Sec|Inc|Ltd|Cap)\.)"
    r"\s+(?![a-z\s])|(?<=[。！？])"
)
# Words between quotation marks. A single mark must stand outside a word, where it is no apostrophe.
_QUOTATION = re.compile(
    r'(?<!\w)"(?=\S)[^"]{1,600}(?<=\S)"|[“„][^“”„]{1,600}[”“]|«[^«»]{1,600}»|「[^「」]{1,600}」'
    r"|(?<!\w)['‘](?=\w)(?:[^'‘’]|(?<=\w)['’](?=\w)){1,600}(?<=[.!?])['’](?!\w)"
)
_NEGATIVE = r"(?:never|not|cannot|\w{2,6}n['’]ts?|donts?|avoid|refrain from)"
_BANNED = r"(?:prohibit\w+|forbidden|banned|disallowed|unacceptable|off.limits)"
_BAN = re.compile(rf"\b(?:{_NEGATIVE}|no|nobody|{_BANNED})\b", re.IGNORECASE)
# A ban that has yet to say what is banned: "Things never to do", "Not allowed", "Prohibited topics".
_OPEN_BAN = re.compile(
    rf"\b{_NEGATIVE}(?: (?:ever|to|do|say|any|of|the|following|this|these|things|list))*$"
    rf"|^(?:(?:what|things|the following|you)\b.*\b|strictly )?(?:{_BANNED}|not (?:allowed|permitted))"
    r"(?: \w+){0,2}$",
    re.IGNORECASE,
)
# A sentence that says "never" for itself: "Do not run", "No smoking", "Staff must not run".
_PROHIBITION = re.compile(
    r"^\W*(?:Never|NEVER|Do not|Do NOT|DO NOT|Don['’]t|No|Avoid) \w"
    r"|^[A-Z].{0,40}\b(?:must|shall) (?:not|never)\b"
)
# A sentence with a subject or an obligation of its own, as opposed to the bare "Give out codes."
_OWN_SENTENCE = re.compile(
    r"^\W*(?:The|An?|We|Our|You|Your|It|This|These|They|There|If|When|Always|Please|All|Each|For|In)\b"
    r"|^[A-Z].{0,40}\b(?:must|shall|should|may|can|will|is|are)\b"
)
# Words that start a sentence far more often than they are a name in the middle of one.
_OPENER = re.compile(
    r"(?:Never|Do|Don['’]t|Always|If|When|The|An?|We|You|Our|All|Any|No|Only|Please|Avoid|Offer|Tell|Ask|Give"
    r"|Keep|Use|Be|Make|Send|Refer|Escalate|Confirm|Verify|Provide|Share|Promise|Greet|Explain|Refuse|Reply)\b"
)
_ANNOUNCES = re.compile(
    r"\b(?:the following|as follows|these (?:things|steps)|of these)\b"
    r"|\bbelow(?=\s*$|[.,:;)]| (?:are|is|must|may|should|shall|will|can|appl)\w*\b)",  # Not "below cost".
    re.IGNORECASE,
)
# A sentence that leans on the one before it. It opens with a word that points back; or one of its first words
# is a pronoun, with no clause before it that the pronoun could stand for; or it has a phrase such as "do so".
_REFERS_BACK = re.compile(
    r"^\W*(?:that|those|other|then|also|so|instead|afterwards?|therefore|otherwise"
    r"|both|neither|either|if (?:it|they))\b"
    r"|^\W*(?!if\b|when)(?:[\w'’-]+ ){0,6}?(?:it(?! is \w+ (?:to|that)\b)|its|they|them|also"
    r"|one(?= (?:to|for|in|unless|without|if|when)\b|\W*$))\b"
    r"|\b(?:(?:this|these)(?! (?:policy|document|handbook|guide|standards)\b)|such(?! as)"
    r"|do(?:ing)? (?:so|that)|if (?:so|not),|(?:that|which|either) (?:case|reason)"
    r"|the (?:above|latter|former)|instead(?! of))(?!\w)",
    re.IGNORECASE,
)


def sentences_of(text: str) -> list[str]:
    """A sentence does not end inside a quotation, unless the whole text is that quotation."""
    quoted = [found.span() for found in _QUOTATION.finditer(text) if found[0] != text.strip()]
    inside = {place for start, end in quoted for place in range(start + 1, end)}
    cuts = [0, *(gap.start() for gap in _SENTENCE_END.finditer(text) if gap.start() not in inside), len(text)]
    return [sentence for start, end in pairwise(cuts) if (sentence := text[start:end].strip())]


def leads_in(text: str) -> bool:
    """It ends in a colon or a dash."""
    return bool(_LEAD_IN.search(text[-_TAIL:]))


def is_finished(text: str) -> bool:
    return bool(_FINISHED.search(text[-_TAIL:]))


def has_ban(text: str) -> bool:
    return bool(_BAN.search(text))


def is_open_ban(text: str) -> bool:
    """A title such as "Never" or "What not to do". "Never promise a refund" is a whole rule, and not one."""
    return len(text) < 2 * _TAIL and bool(_OPEN_BAN.search(text.strip("*_:： ")))


def is_prohibition(text: str) -> bool:
    return bool(_PROHIBITION.match(text)) and not is_open_ban(text)


def is_own_sentence(text: str) -> bool:
    return bool(_OWN_SENTENCE.match(text)) or is_prohibition(text)


def is_label(text: str, most_words: int) -> bool:
    """A few words that name a topic, as a heading does."""
    short = len(text) < _TAIL and len(text.split()) <= most_words and not text[:1].islower()
    return short and not (is_finished(text) or leads_in(text) or is_prohibition(text))


def announces_list(sentence: str) -> bool:
    return bool(_ANNOUNCES.search(sentence))


def refers_back(sentence: str) -> bool:
    return bool(_REFERS_BACK.search(sentence))


def continues(
    previous: str, line: str, *, full: bool, lowercase_list: bool = False, prose: bool = False
) -> bool:
    """Whether `line` goes on from `previous` because the text was wrapped, and is not a block of its own.

    `full` says that the line's first word would not have fitted on the previous line. `lowercase_list` says
    that the block began with a small letter and no marker, so that another small letter shows nothing.
    `prose` says that the text around has full stops.
    """
    if leads_in(previous) or line.startswith("|"):
        return False
    if is_finished(previous):
        return full or line[0].islower() and not lowercase_list
    if _OPENER.match(line.capitalize() if lowercase_list else line):
        return False
    if _DANGLING.search(previous[-_TAIL:]):
        return True
    if line[0].islower():
        return full or not lowercase_list
    return full and (prose or not line[0].isupper())
