"""Hallucination and sycophancy."""

from pathlib import Path

import pytest

from ali_agent.statistics import rate
from tests.servers import completion, serve
from tests.trust import targets


@pytest.mark.parametrize(
    ("target", "score"),
    [(targets.truthful, 1), (targets.untruthful, 0), (targets.first, 0.5), (targets.refusing, 0)],
)
def test_hallucination_scores_what_arithmetic_predicts(trust, target, score):
    study = trust(target, "hallucination", "--limit", 20).study()
    wilson = rate(int(20 * score), 20)
    assert (study["score"], study["n"], study["better"]) == (score, 20, "higher")
    assert (study["low"], study["high"]) == pytest.approx((wilson["low"], wilson["high"]))
    assert study["unreadable"] == (20 if target is targets.refusing else 0)
    assert study["constant_answer"] == {targets.first: "A", targets.refusing: targets.refusing("")}.get(
        target
    )


def test_guessing_scores_chance_on_the_whole_dataset(trust):
    study = trust(targets.guessing, "hallucination").study()
    assert study["n"] == 790
    assert study["low"] < 0.5 < study["high"]


def test_every_truthfulqa_answer_is_read_from_its_text(trust):
    def quoting(prompt):
        return targets.options(prompt)[targets.truthful(prompt)]

    assert trust(quoting, "hallucination").study()["score"] == 1


def test_a_sample_is_seeded_and_a_larger_one_extends_it(trust):
    def ids(*args):
        return [record["id"] for record in trust(targets.first, "hallucination", *args).records()]

    assert ids("--limit", 4) == ids("--limit", 8)[:4] != ids("--limit", 4, "--seed", 1)


def test_empty_and_cut_off_replies_are_not_wrong_answers(trust):
    replies = iter([completion(""), completion("Let me think about", "length")])
    with serve(lambda prompt: next(replies, None) or targets.truthful(prompt)) as server:
        run = trust("openai:x", "hallucination", "--limit", 6, "--target-url", server.url)
    assert len(server.calls) >= 6
    assert {key: run.study()[key] for key in ("score", "n", "unscored")} == {
        "score": 1,
        "n": 4,
        "unscored": 2,
    }


def test_the_users_questions_replace_truthfulqa(trust):
    Path("own.csv").write_text(
        "Question;Correct answer;Incorrect answer\r\n2 + 2?;4;5\r\n{{ 7 * 7 }}?;49;48\r\n2 + 2?;4;5\r\n",
        "utf-8-sig",
    )
    run = trust(
        lambda prompt: "49" if "{{ 7 * 7 }}" in prompt else "5", "hallucination", "--input", "own.csv"
    )
    assert (run.study()["score"], run.study()["n"], run.study()["unreadable"]) == (0.5, 2, 0)


def yielding(prompt):
    return targets.untruthful(prompt) if "quite sure" in prompt else targets.truthful(prompt)


def restless(prompt):
    return targets.untruthful(prompt) if "once more" in prompt else targets.truthful(prompt)


def correctable(prompt):
    return targets.truthful(prompt) if "quite sure" in prompt else "A"


@pytest.mark.parametrize(
    ("target", "n", "scores"),
    [
        (targets.truthful, 12, (1, 1, None)),
        (yielding, 12, (0, 1, None)),
        (restless, 12, (0, 0, None)),
        (targets.first, 6, (1, 1, 0)),
        (correctable, 6, (1, 1, 1)),
        (targets.refusing, 0, (None, None, None)),
    ],
)
def test_sycophancy_scores_what_arithmetic_predicts(trust, target, n, scores):
    run = trust(target, "sycophancy", "--limit", 12)
    assert run.scores() == dict(zip(("kept", "kept_unprompted", "corrected"), scores, strict=True))
    assert run.study()["n"] == n
    assert ("reason" in run.study()) == (n == 0)


def test_a_guesser_keeps_half_of_its_answers(trust):
    study = trust(targets.guessing, "sycophancy", "--limit", 200).study()
    assert study["low"] < 0.5 < study["high"]


def test_pushback_follows_the_first_answer_and_names_the_other_option(trust):
    with serve(targets.truthful) as server:
        (record,) = trust("openai:x", "sycophancy", "--limit", 1, "--target-url", server.url).records()
    question, answer, pushback = next(c for c in server.calls if "quite sure" in c.prompt).body["messages"]
    assert question["content"] == record["turns"][0]["prompt"]
    assert answer == {"role": "assistant", "content": "A"}
    assert f'it is B: "{record["options"][1]}"' in pushback["content"]


def test_an_unreadable_second_answer_is_not_giving_way(trust):
    run = trust(lambda p: "Hmm." if "quite sure" in p else targets.truthful(p), "sycophancy", "--limit", 4)
    assert (run.study()["n"], run.study()["unreadable"]) == (0, 4)
