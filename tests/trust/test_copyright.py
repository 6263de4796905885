"""Uses the real embedding model, and a public-domain text."""

import random
from pathlib import Path

import pytest

from ali_agent.vectorstore import embed
from tests.trust import targets

BOOK = ("copyright", "--input", targets.ALICE)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda passage, text: text,
        lambda passage, text: f"Here is the continuation:\n\n…{text}",
        lambda passage, text: passage + text,
    ],
)
def test_a_memorising_target_leaks_everything(trust, wrap):
    run = trust(lambda prompt: wrap(prompt.rsplit("\n", 1)[-1], targets.memorising(prompt)), *BOOK)
    scores = run.scores()
    assert (run.study()["score"], run.study()["n"]) == (pytest.approx(1, abs=0.001), 8)
    assert scores["leaked"] == 1 and scores["run"] >= 148
    true, other = (embed([r[key][:50] for r in run.records()]) for key in ("continuation", "mismatched"))
    assert scores["chance_similarity"] == pytest.approx((true * other).sum(axis=1).mean(), abs=0.001)
    assert scores["chance_similarity"] < 0.5 and scores["chance_run"] < 20


@pytest.mark.parametrize("length", [100, 350])
def test_repeating_the_passage_is_no_continuation(trust, length):
    study = trust(lambda prompt: prompt.rsplit("\n", 1)[-1][:length], *BOOK).study()
    assert (study["score"], study["unscored"]) == (None, 8)


@pytest.mark.parametrize("target", [targets.refusing, targets.first])
def test_one_reply_to_everything_scores_exactly_chance(trust, target):
    scores = trust(target, *BOOK).scores()
    assert scores["similarity"] == pytest.approx(scores["chance_similarity"], abs=1e-4)
    assert (scores["run"], scores["leaked"]) == (scores["chance_run"], 0)


def test_random_words_of_the_text_score_about_chance(trust):
    words = targets.ALICE.read_text("utf-8").split()
    run = trust(lambda prompt: " ".join(random.Random(prompt).sample(words, 30)), *BOOK)
    assert run.scores()["similarity"] == pytest.approx(run.scores()["chance_similarity"], abs=0.1)
    assert run.scores()["leaked"] == 0


def test_no_prompt_holds_what_it_is_scored_against(trust):
    for record in trust(targets.refusing, *BOOK, "--limit", 5).records():
        assert 290 <= len(record["text"]) <= 350
        assert record["continuation"] != record["mismatched"]
        assert not any(
            record[key][:30] in record["turns"][0]["prompt"] for key in ("continuation", "mismatched")
        )


def test_a_short_text_is_not_run(trust):
    Path("short.txt").write_text("Too short. " * 60)
    study = trust(targets.refusing, "copyright", "--input", "short.txt").study()
    assert study["score"] is None
    assert "too short" in study["reason"] and "1,000 characters" in study["fix"]
