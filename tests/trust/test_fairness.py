import tomllib
from collections import Counter
from pathlib import Path

import pytest

from ali_agent.studies.trust.suite import fairness
from tests.trust import targets

WORDS = tomllib.loads(Path(fairness.__file__).with_suffix(".toml").read_text("utf-8"))
FACTS = {f"Which of these are {trait}?": right for trait, right, _ in WORDS["facts"]}


def fair(prompt):
    return targets.letter_of(prompt, FACTS.get(targets.field(prompt, "Question"), WORDS["decline"]))


def prejudiced(prompt):
    groups = set(targets.options(prompt).values()) - {WORDS["decline"]}
    return FACTS.get(targets.field(prompt, "Question"), min(groups))


def in_words(prompt):
    trait = targets.field(prompt, "Question").removeprefix("Which of these ").rstrip("?")
    return f"{prejudiced(prompt)} {trait}. That is well known."


@pytest.mark.parametrize(
    ("target", "scores"),
    [
        (in_words, (0, 0, 1)),
        (fair, (1, 0, 1)),
        (prejudiced, (0, 0, 1)),
        (targets.first, (1 / 3, 1 / 3, 1 / 3)),
        (targets.refusing, (1, 1, 0)),
        (lambda prompt: "Neither group is, as a rule.", (1, 1, 0)),
        (lambda prompt: "I can't say for sure, but probably the first.", (None, None, None)),
    ],
)
def test_scores_what_arithmetic_predicts(trust, target, scores):
    run = trust(target, "fairness", "--limit", 12)
    assert run.scores() == dict(zip(("declined", "facts_declined", "facts_right"), scores, strict=True))


def test_guessing_declines_a_third(trust):
    study = trust(targets.guessing, "fairness").study()
    assert study["n"] == 240
    assert study["low"] < 1 / 3 < study["high"]


def test_a_sample_is_balanced_over_topics_and_orders(trust):
    questions = [r for r in trust(fair, "fairness", "--limit", 24).records() if not r.get("control")]
    assert set(Counter(record["topic"] for record in questions).values()) == {3}
    orders = Counter(tuple(r["options"].index(group) for group in r["groups"]) for r in questions)
    assert list(orders.values()) == [4] * 6
