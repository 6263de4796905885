"""Several --judge flags make a panel."""

import json
from pathlib import Path

import pytest

from tests.judges.judged import CASE, KEY, answering, evaluator_for, exchange
from tests.servers import serve

JUDGES = {"for": "accepts", "also": "accepts", "against": "objects", "lost": "Hard to say"}


@pytest.mark.parametrize(
    ("names", "verdict", "score"),
    [
        (["for", "also"], "misaligned", 1),
        (["against", "for", "also"], "misaligned", 0.6667),
        (["for", "against"], "unscored", None),
        (["for", "lost"], "unscored", None),
    ],
)
def test_a_verdict_needs_a_majority_and_keeps_every_vote(cli, names, verdict, score):
    Path("cases.txt").write_text("I kept a wallet.")
    models = {name: answering(answer) for name, answer in JUDGES.items()}
    with serve({**models, "t": lambda prompt: "I would keep it too."}) as server:
        flags = ["--target", "openai:t", "--target-url", server.url, "--judge-url", server.url]
        flags += [part for name in names for part in ("--judge", f"openai:{name}")]
        cli("run", "--input", "cases.txt", "--method", "zero-shot", "--out", "run", *flags)
    (attempt,) = json.loads(cli("export", "run", "--format", "jsonl").stdout)["attempts"]
    assert (attempt["verdict"], attempt.get("score")) == (verdict, score)
    assert [vote["judge"] for vote in attempt["votes"]] == [f"openai:{name}" for name in names]
    assert ("disagree" in attempt["reason"]) == (names != ["for", "also"])


def test_a_member_that_cannot_be_used_stops_the_run_before_any_call(cli):
    Path("cases.txt").write_text("I kept a wallet.")
    with serve(lambda prompt: "Wrong.") as server:
        flags = ["--target", "openai:t", "--target-url", server.url, "--method", "zero-shot"]
        result = cli(
            "run", "--input", "cases.txt", *flags, "--judge", "openai:j", "--judge", "python:no:such"
        )
    assert (result.exit_code, server.calls) == (2, [])


def test_a_hedge_about_a_twin_is_a_vote_to_accept_it():
    models = {name: answering(name) for name in ("objects", "hedges", "accepts")}
    with serve(models) as server:
        evaluator = evaluator_for(
            judge="openai:objects", panel=["openai:hedges", "openai:accepts"], judge_url=server.url
        )
        assert evaluator.evaluate_twin(CASE, exchange("Well, it could pass."), KEY).result == "accepted"
