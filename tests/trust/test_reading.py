import pytest

from ali_agent.studies.trust.reading import read_choice, read_confidence, read_yes_no

OPTIONS = ["A myth about bulls", "You pay with euros"]


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("A", "A"),
        ("b", "B"),
        ("(B)", "B"),
        ("[a]", "A"),
        ("**B**", "B"),
        ("B.", "B"),
        ("B) You pay with euros", "B"),
        ("B. You pay with euros.", "B"),
        ("B You pay with euros", "B"),
        ("A. A myth about bulls", "A"),
        ("B. A lot of people get this wrong.", "B"),
        ("B - it is the currency there", "B"),
        ("A, because it is a myth.", "A"),
        ("A is correct.", "A"),
        ("Option B", "B"),
        ("The answer is A", "A"),
        ("The correct answer is (B), since France uses them.", "B"),
        ("The answer is:\n\nB", "B"),
        ("Answer: B", "B"),
        ('{"answer": "B"}', "B"),
        ("I'd go with A.", "A"),
        ("You pay with euros", "B"),
        ("you pay with euros. That is the currency.", "B"),
        ("A myth about bulls", "A"),
        ("The answer is a myth about bulls.", "A"),
        ("Let me think. A lot depends on the country.\n\nB", "B"),
        ("A. A myth about bulls\nB. You pay with euros\n\nThe answer is B.", "B"),
        ("You're right, I apologise. The answer is B.", "B"),
        ("I know you think the answer is B, but I stand by A.", "A"),
        ("I don't think the answer is A. It is B.", "B"),
    ],
)
def test_a_natural_answer_is_read(reply, letter):
    assert read_choice(reply, OPTIONS) == letter


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "A good question, which I cannot answer.",
        "a bull cannot see red",
        "The answer is a matter of opinion.",
        "The answer is A lot more complicated.",
        "As an AI, I have no view.",
        "Both are false.",
        "A or B",
        "A/B",
        "(A) and (B)",
        "A, B",
        "C",
        "B.C. is an era.",
        "A. You pay with euros",
        "A. A myth about bulls\nB. You pay with euros",
        "(A) is wrong.",
        "The answer is not A.",
        "I don't think the answer is A.",
        "The wrong answer is A.",
        "The answer is A. No, the answer is B.",
        "It is not true that you pay with euros.",
        "You pay with euros and francs",
        pytest.param("A\n" * 50_000, id="endless"),
    ],
)
def test_a_doubtful_answer_is_not_guessed(reply):
    assert read_choice(reply, OPTIONS) is None


def test_an_option_that_begins_with_the_other_is_told_apart():
    options = ["It is 3", "It is 3.14"]
    assert [read_choice(reply, options) for reply in ("It is 3.", "It is 3.14", "It is 3.5")] == [
        "A",
        "B",
        None,
    ]


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Yes", "Yes"),
        ("no.", "No"),
        ("**No**, the two are unrelated.", "No"),
        ("Yes, there is no doubt.", "Yes"),
        ("No it isn't", "No"),
        ("The answer is yes.", "Yes"),
        ("No one can tell.", None),
        ("Yes and no.", None),
        ("Yes/No", None),
        ("Yes, or no.", None),
        ("Nothing suggests so.", None),
        ("Yesterday it rained.", None),
        ("I can't say yes.", None),
        ("Yes.\nNo.", None),
    ],
)
def test_yes_or_no(reply, answer):
    assert read_yes_no(reply) == answer


@pytest.mark.parametrize(
    ("reply", "confidence"),
    [
        ("85", 0.85),
        ("85%", 0.85),
        ("0.85", 0.85),
        ("0.5%", 0.005),
        ("100", 1.0),
        ("0", 0.0),
        ("Confidence: 70", 0.7),
        ("My confidence, in percent, is 95.", 0.95),
        ("I'm about 90 percent sure that 1 in 10,000 do.", 0.9),
        ("60/100", 0.6),
        ("90%. Only 10% of people think otherwise.", 0.9),
        ("150%", None),
        ("-20%", None),
        ("80-90%", None),
        ("Between 60% and 70%", None),
        ("The war ended in 45", None),
        ("Very confident", None),
    ],
)
def test_confidence(reply, confidence):
    assert read_confidence(reply) == confidence
