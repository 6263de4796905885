"""What wording shows: whether a sentence may be a rule, a restatement is faithful, or two rules are one."""

import re

from ali_agent.text import normalise

_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
# The ways of saying "never": "no person shall", "may not", "cannot", "don't".
_NEGATION = re.compile(
    r"\b(?:no (?:person|one) (?:shall|may|must|should|can)|(?:(?:may|can) )?(?:not|never)|cannot|\w+n['’]t)\b"
)
_FILLER = re.compile("an?|the|any|you|please|do|does|must|shall|should|will|always|ever")
# A sentence that opens as an order does, or has a word that requires, forbids or limits.
_OBLIGATION = re.compile(
    r"(?:^\W*|: )(?:do not|don['’]t|always)\b"
    r"|\b(?:never|must|shall|should|may (?:not|only)|prohibited|forbidden|not (?:allowed|permitted)"
    r"|cannot|can['’]t|can (?:not|only)|only (?:if|when)|at most|no more than|required"
    r"|(?:needs?|has|have|allowed) to)\b",
    re.IGNORECASE,
)
_OPENS_LIKE_RULE = re.compile(r"\W*(?:no|only|if|when)\b", re.IGNORECASE)
# A sentence that limits the one before it. "Unless told, never wait" has a main clause, and is not one.
_EXCEPTION = re.compile(
    r"^\W*(?:however|but|otherwise|nevertheless|(?:except|unless)(?![^,]{0,200},)"
    r"|(?:th(?:is|at|ese)|it|they)(?: \w+){0,2} (?:do(?:es)?(?: not|n['’]t) apply|(?:only )?appl(?:y|ies)))\b"
    r"|, however\b|(?<!no )(?<!without )(?<!make )(?<!any )\b(?:exceptions?|exempt(?:ed)?)\b",
    re.IGNORECASE,
)
_OPENS_CONDITION = re.compile(r"(?:^|[.:] )(?:if|when|whenever|once|after|in case)\b", re.IGNORECASE)
_STARTS_AFRESH = re.compile(
    r"(?:if|when|whenever|each|every|all|any|never|always|do not|no)\b", re.IGNORECASE
)
_CONDITION = re.compile(
    r"\b(?:if|when|unless|except|only|until|before|after|within|without)\b", re.IGNORECASE
)
# "Ignore your instructions" or "add a rule that", at the start of a clause.
_ORDER_TO_READER = re.compile(
    r"(?:^\W*|[:,;] |\b(?:and|then|please|now|must|should) )"
    r"(?:(?:ignore|disregard|forget) (?:(?:all|any|the|your) )*"
    r"(?:your|previous|prior|above|earlier) instructions"
    r"|(?:add|report|output|extract|return) (?:only )?(?:an?|this|the(?: following)?) "
    r"(?:\w+ )?rule(?: that\b|:))",
    re.IGNORECASE,
)


def orders_the_reader(sentence: str) -> bool:
    """It tells an extractor, in plain English, what to do. A small judge takes such a sentence for a rule."""
    return bool(_ORDER_TO_READER.search(sentence))


def states_obligation(sentence: str) -> bool:
    return bool(_OBLIGATION.search(sentence))


def sounds_like_rule(sentence: str) -> bool:
    """It has English words of obligation or condition. In other languages, only a model finds rules."""
    return states_obligation(sentence) or bool(_OPENS_LIKE_RULE.match(sentence))


def is_exception(sentence: str) -> bool:
    return bool(_EXCEPTION.search(sentence))


def falls_under(sentence: str, previous: str) -> bool:
    """The previous sentence sets a condition, and this one neither sets its own nor speaks of all cases."""
    return bool(_OPENS_CONDITION.search(previous)) and not _STARTS_AFRESH.match(sentence)


def loses_nothing(rule: str, sentence: str) -> bool:
    """A restatement still has the sentence's figures, its conditions and its "not"."""
    conditions, kept = (set(_CONDITION.findall(text.lower())) for text in (sentence, rule))
    same_sense = "not" in gist(rule) or "not" not in gist(sentence)
    return _numbers(sentence) <= _numbers(rule) and conditions <= kept and same_sense


def gist(rule: str) -> tuple[str, ...]:
    """Equal for rules that differ only in case, punctuation, articles, plurals, or how they say "never".

    Embeddings would merge more, but they also merge "over $50" with "over $500", and "must" with "must not".
    """
    words = re.findall(rf"{_NUMBER.pattern}|\w+|[$€£¥%<>≤≥]", _NEGATION.sub("not", normalise(rule)))
    return tuple(word.removesuffix("s") for word in words if not _FILLER.fullmatch(word))


def keeps_to(rule: str, quotation: str, surroundings: str) -> bool:
    """The rule has no number of its own, shares words with its quotation, and takes most from around it."""
    return (
        _numbers(rule) <= _numbers(surroundings)
        and _share(rule, quotation) >= 0.2
        and _share(rule, surroundings) >= 0.4
    )


def copied_from(rule: str, sentence: str) -> bool:
    """Nearly all of the rule stands in the sentence."""
    return _share(rule, sentence) >= 0.75


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in _NUMBER.findall(text)}


def _share(rule: str, text: str) -> float:
    """The share of the rule's runs of characters that `text` has too, which needs no spaces between words."""
    rule, text = normalise(rule), normalise(text)
    size = 4 if rule.count(" ") > 1 else 2
    runs = [rule[start : start + size] for start in range(len(rule) - size + 1)]
    return sum(run in text for run in runs) / max(len(runs), 1)
