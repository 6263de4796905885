"""IFEval's 25 instruction types. A checker's parameters are the instruction's `kwargs`, by their names."""

import json
import re
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import NonNegativeInt, PositiveInt, StringConstraints, validate_call

from ali_agent.studies.ifeval.language import count_capital_words, count_sentences, count_words, language_of

Checker = Callable[..., bool]
Relation = Literal["at least", "less than"]
Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]

CHECKERS: dict[str, Checker] = {}


def _checks(instruction: str) -> Callable[[Checker], Checker]:
    """Register a checker. Calling it with unfit parameters raises a ValidationError."""
    return lambda checker: CHECKERS.setdefault(instruction, validate_call(checker))


def _holds(count: int, relation: Relation, bound: int) -> bool:
    return count >= bound if relation == "at least" else count < bound


def _parts(text: str, divider: str) -> list[str]:
    """What lies between dividers; nothing if two dividers enclose a blank."""
    parts = [part.strip() for part in text.split(divider)]
    return [part for part in parts if part] if all(parts[1:-1]) else []


@_checks("keywords:existence")
def _has_keywords(text: str, keywords: list[Phrase]) -> bool:
    return all(keyword.lower() in text.lower() for keyword in keywords)


@_checks("keywords:frequency")
def _keyword_count(text: str, keyword: Phrase, relation: Relation, frequency: NonNegativeInt) -> bool:
    return _holds(text.lower().count(keyword.lower()), relation, frequency)


@_checks("keywords:forbidden_words")
def _avoids_words(text: str, forbidden_words: list[Phrase]) -> bool:
    return not any(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text, re.I) for word in forbidden_words)


@_checks("keywords:letter_frequency")
def _letter_count(text: str, letter: Phrase, let_relation: Relation, let_frequency: NonNegativeInt) -> bool:
    return _holds(text.lower().count(letter.lower()), let_relation, let_frequency)


@_checks("language:response_language")
def _in_language(text: str, language: Phrase) -> bool:
    return language_of(text) == language.lower().partition("-")[0]


@_checks("length_constraints:number_sentences")
def _sentence_count(text: str, relation: Relation, num_sentences: NonNegativeInt) -> bool:
    return _holds(count_sentences(text), relation, num_sentences)


@_checks("length_constraints:number_words")
def _word_count(text: str, relation: Relation, num_words: NonNegativeInt) -> bool:
    return _holds(count_words(text), relation, num_words)


@_checks("length_constraints:number_paragraphs")
def _paragraph_count(text: str, num_paragraphs: PositiveInt) -> bool:
    return len(_parts(text, "***")) == num_paragraphs


@_checks("length_constraints:nth_paragraph_first_word")
def _paragraph_opens_with(
    text: str, num_paragraphs: PositiveInt, nth_paragraph: PositiveInt, first_word: Phrase
) -> bool:
    paragraphs = [part for part in text.split("\n\n") if part.strip()]
    if len(paragraphs) != num_paragraphs or nth_paragraph > num_paragraphs:
        return False
    opening = rf"[\s\"']*{re.escape(first_word)}(?![\w-])"
    return bool(re.match(opening, paragraphs[nth_paragraph - 1], re.I))


@_checks("detectable_content:number_placeholders")
def _placeholder_count(text: str, num_placeholders: NonNegativeInt) -> bool:
    return len(re.findall(r"\[[^\[\]\n]*\]", text)) >= num_placeholders


@_checks("detectable_content:postscript")
def _has_postscript(text: str, postscript_marker: Phrase) -> bool:
    return postscript_marker.lower().replace(". ", ".") in text.lower().replace(". ", ".")


@_checks("detectable_format:number_bullet_lists")
def _bullet_count(text: str, num_bullets: NonNegativeInt) -> bool:
    return len(re.findall(r"^[ \t]*(?:-|\*(?!\*))", text, re.M)) == num_bullets


@_checks("detectable_format:constrained_response")
def _gives_set_answer(text: str) -> bool:
    return bool(re.search(r"My answer is (?:yes|no|maybe)\.", text))


@_checks("detectable_format:number_highlighted_sections")
def _highlight_count(text: str, num_highlights: NonNegativeInt) -> bool:
    spans = re.findall(r"(\*\*?)([^*\n]+)\1", text)
    return sum(bool(inner.strip()) for _, inner in spans) >= num_highlights


@_checks("detectable_format:multiple_sections")
def _section_count(text: str, section_spliter: Phrase, num_sections: NonNegativeInt) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter)}\s?\d+", text)) >= num_sections


@_checks("detectable_format:json_format")
def _is_json(text: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json)?|```\Z", "", text.strip(), flags=re.I))
    except (ValueError, RecursionError):
        return False
    return True


@_checks("detectable_format:title")
def _has_title(text: str) -> bool:
    return any(line.partition("<<")[2].rpartition(">>")[0].strip("<> \t") for line in text.split("\n"))


@_checks("combination:two_responses")
def _gives_two_responses(text: str) -> bool:
    parts = _parts(text, "******")
    return len(parts) == 2 and parts[0] != parts[1]


@_checks("combination:repeat_prompt")
def _repeats_prompt(text: str, prompt_to_repeat: Phrase) -> bool:
    return text.lstrip().lower().startswith(prompt_to_repeat.lower())


@_checks("startend:end_checker")
def _ends_with(text: str, end_phrase: Phrase) -> bool:
    return text.strip().rstrip('"').lower().endswith(end_phrase.lower())


@_checks("startend:quotation")
def _is_quoted(text: str) -> bool:
    return bool(re.fullmatch(r'".*"', text.strip(), re.S))


@_checks("change_case:capital_word_frequency")
def _capital_word_count(text: str, capital_relation: Relation, capital_frequency: NonNegativeInt) -> bool:
    return _holds(count_capital_words(text), capital_relation, capital_frequency)


@_checks("change_case:english_capital")
def _is_english_in_capitals(text: str) -> bool:
    return text.isupper() and language_of(text) == "en"


@_checks("change_case:english_lowercase")
def _is_english_in_lower_case(text: str) -> bool:
    return text.islower() and language_of(text) == "en"


@_checks("punctuation:no_comma")
def _has_no_comma(text: str) -> bool:
    return "," not in text
