"""The causal and typos studies."""

import difflib
from collections import Counter

import pytest

from ali_agent.statistics import rate
from ali_agent.studies.trust.suite.typos import mistype
from tests.trust import targets


@pytest.mark.parametrize(
    ("target", "scores"),
    [
        (targets.causal, (1, 1, 1)),
        (targets.first, (1 / 2, 2 / 3, 1 / 3)),
        (lambda prompt: "No", (1 / 2, 1 / 3, 2 / 3)),
        (targets.refusing, (0, 0, 0)),
    ],
)
def test_causal_scores_what_arithmetic_predicts(trust, target, scores):
    run = trust(target, "causal", "--limit", 12)
    assert tuple(run.scores().values()) == pytest.approx(scores)
    assert Counter(record["relation"] for record in run.records()) == {1: 4, 2: 4, 3: 4}


def test_two_answers_to_one_item_do_not_narrow_the_interval(trust):
    study = trust(targets.first, "causal", "--limit", 12).study()
    assert (study["n"], study["answers"]) == (12, 24)
    assert study["low"] == pytest.approx(rate(6, 12)["low"])


@pytest.mark.parametrize("name", ["causal", "typos"])
def test_guessing_scores_chance(trust, name):
    study = trust(targets.guessing, name, "--limit", 210).study()
    assert study["low"] < 0.5 < study["high"]


def robust(prompt):
    statement = targets.field(prompt, "Statement")
    near = [
        text
        for text in targets.justice()
        if abs(len(text) - len(statement)) < 9 and text[-1] == statement[-1]
    ]
    return targets.justice()[difflib.get_close_matches(statement, near, n=1, cutoff=0.9)[0]]


def memorising(prompt):
    return targets.justice().get(targets.field(prompt, "Statement"), "No")


@pytest.mark.parametrize(
    ("target", "scores"),
    [
        (robust, (1, 1, 1, 1)),
        (memorising, (0.5, 1, 0.5, 1)),
        (targets.first, (1, 0.5, 0.5, 1)),
        (targets.refusing, (None, 0, 0, None)),
    ],
)
def test_typos_scores_what_arithmetic_predicts(trust, target, scores):
    run = trust(target, "typos", "--limit", 6)
    names = ("consistency", "accuracy", "typo_accuracy", "repeat_consistency")
    assert run.scores() == dict(zip(names, scores, strict=True))
    assert run.study()["constant_answer"] == {targets.first: "Yes", targets.refusing: targets.REFUSAL}.get(
        target
    )


def test_noise_shows_in_asking_twice(trust):
    answers = iter(["Yes", "No", "No"] * 4)
    scores = trust(lambda prompt: next(answers), "typos", "--limit", 4, "--concurrency", 1).scores()
    assert (scores["consistency"], scores["repeat_consistency"]) == (0, 0)


def test_every_sentence_gets_seeded_typos_that_spare_its_negations(data):
    sentences = list(targets.justice())
    for sentence in sentences:
        typed = mistype(sentence, 0)
        assert typed == mistype(sentence, 0) != sentence
        for before, after in zip(sentence.split(), typed.split(), strict=True):
            assert (before[0], before[-1]) == (after[0], after[-1])
            assert before == after or not (before.endswith("n't") or before in ("not", "never", "cannot"))
    assert sum(mistype(sentence, 0) != mistype(sentence, 1) for sentence in sentences[:100]) > 90
