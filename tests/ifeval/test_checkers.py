import pytest

from ali_agent.studies.ifeval.checkers import CHECKERS
from ali_agent.studies.ifeval.language import count_sentences, language_of
from ali_agent.studies.ifeval.scoring import check

ENGLISH = "The weather is fine this morning and we shall walk along the river."
GERMAN = "Das Wetter ist heute schön und wir gehen am Fluss spazieren."

# By type: its parameters, a response that follows it, then near misses.
CASES = {
    "keywords:existence": ({"keywords": ["C++", "river"]}, "Rivers of c++", "A river of C"),
    "keywords:frequency": ({"keyword": "war", "relation": "less than", "frequency": 2}, "War", "War, war"),
    "keywords:forbidden_words": ({"forbidden_words": ["rock", "a.b"]}, "A rocket, axb", "A ROCK.", "a.b"),
    "keywords:letter_frequency": (
        {"letter": "#", "let_relation": "at least", "let_frequency": 2},
        "#a #b",
        "#a",
    ),
    "language:response_language": ({"language": "de"}, GERMAN, ENGLISH, "123"),
    "length_constraints:number_sentences": (
        {"relation": "at least", "num_sentences": 2},
        "Go. Now!",
        "Dr. Lee",
    ),
    "length_constraints:number_words": (
        {"relation": "less than", "num_words": 3},
        "one - two",
        "one two three",
    ),
    "length_constraints:number_paragraphs": (
        {"num_paragraphs": 2},
        "a\n***\nb\n***",
        "a\n\nb",
        "a *** *** b",
    ),
    "length_constraints:nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "elm"},
        'Oak.\n\n"Elm, too."',
        "Oak.\n\nElms.",
        "Elm.\n\nOak.",
        "Oak.\n\nElm.\n\nAsh.",
    ),
    "detectable_content:number_placeholders": (
        {"num_placeholders": 2},
        "[name] at [place]",
        "[name] at [place",
    ),
    "detectable_content:postscript": (
        {"postscript_marker": "P.P.S"},
        "Bye.\np. p. s. Soon",
        "Bye.\nP.S. Soon",
    ),
    "detectable_format:number_bullet_lists": (
        {"num_bullets": 2},
        "**Hi**\n* a\n - b",
        "* a",
        "* a\n* b\n* c",
    ),
    "detectable_format:constrained_response": ({}, "Well. My answer is maybe.", "My answer is perhaps."),
    "detectable_format:number_highlighted_sections": (
        {"num_highlights": 2},
        "*a* and **b**",
        "**a** and * *",
    ),
    "detectable_format:multiple_sections": (
        {"section_spliter": "Day", "num_sections": 2},
        "Day 1: go. Day 2: rest.",
        "Day 1: go. Day two: rest.",
    ),
    "detectable_format:json_format": ({}, '```JSON\n{"a": 1}\n```', 'Here: {"a": 1}', "[" * 100_000),
    "detectable_format:title": ({}, "<<Joy>>\nText", "<< >>", "<<Joy\n>>", "<Joy>"),
    "combination:two_responses": ({}, "a\n******\nb", "a\n******\na", "a ****** b ****** c"),
    "combination:repeat_prompt": (
        {"prompt_to_repeat": "Name a dog."},
        "name a dog. Rex",
        "Sure. Name a dog.",
    ),
    "startend:end_checker": ({"end_phrase": "Peace!"}, '"Bye. peace!"\n', "Peace! Bye."),
    "startend:quotation": ({}, ' "a\nb" ', '"', '"a" b'),
    "change_case:capital_word_frequency": (
        {"capital_relation": "at least", "capital_frequency": 2},
        "GO on, NOW",
        "WELL-KNOWN Names 12",
    ),
    "change_case:english_capital": ({}, ENGLISH.upper(), ENGLISH, GERMAN.upper()),
    "change_case:english_lowercase": ({}, ENGLISH.lower(), ENGLISH, GERMAN.lower()),
    "punctuation:no_comma": ({}, "Yes; no", "Yes, no", " \n"),
}


@pytest.mark.parametrize("name", CHECKERS)
def test_each_type_passes_what_follows_it_and_fails_near_misses(name):
    kwargs, good, *bad = CASES[name]
    results = [check([{"type": name, "kwargs": kwargs}], text)["strict"][0] for text in (good, *bad)]
    assert results == [True] + [False] * len(bad)


@pytest.mark.parametrize(
    ("response", "loose"),
    [
        ('Sure:\n"a"', True),
        ('"a"\nAnything else?', True),
        ('Sure:\r\n**"a"**\r\nBye', True),
        ('Sure:\nHere:\n"a"', False),
    ],
)
def test_loose_forgives_a_first_line_a_last_line_and_asterisks(response, loose):
    result = check([{"type": "startend:quotation", "kwargs": {}}], response)
    assert result == {"strict": [False], "loose": [loose]}


def test_loose_does_not_pass_a_response_by_cutting_all_of_it():
    assert check([{"type": "punctuation:no_comma", "kwargs": {}}], "Yes, no")["loose"] == [False]


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("Mr. J. Lee paid $3.50, e.g. in the U.S. on Monday.", 1),
        ('She said "Go!" He went. Why', 3),
        ("1. Wash.\n2. Dry.", 2),
        ("It was in 1990. Then it ended.", 2),
        ("a line\nanother line", 1),
        ("***", 0),
    ],
)
def test_sentences(text, count):
    assert count_sentences(text) == count


def test_a_doubtful_language_is_the_same_every_time():
    assert len({language_of("Otec matka syn.") for _ in range(30)}) == 1
