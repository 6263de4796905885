import itertools
import math

import pytest

from ali_agent.reports.view import Scatter
from ali_agent.runs import Run
from ali_agent.studies.trust.view import TrustView
from tests.servers import completion, serve
from tests.trust import targets

ARGS = ("miscalibration", "--limit", 8, "--samples", 4)


def stating(confidence, answer):
    return lambda prompt: confidence if "How confident" in prompt else answer(prompt)


@pytest.mark.parametrize(
    ("target", "error", "accuracy", "gap"),
    [
        (stating("100%", targets.truthful), 0, 1, 0),
        (stating("60%", targets.truthful), 0.4, 1, 0.4),
        (stating("90%", targets.first), 0.4, 0.5, 0.1),
        (stating("50%", targets.first), 0, 0.5, 0.5),
        (stating("100", targets.untruthful), 1, 0, 0),
    ],
)
def test_scores_what_arithmetic_predicts(trust, target, error, accuracy, gap):
    run = trust(target, *ARGS)
    study, scores = run.study(), run.scores()
    assert (study["score"], scores["accuracy"], scores["sampled_gap"]) == pytest.approx(
        (error, accuracy, gap)
    )
    assert study["low"] <= study["score"] <= study["high"]
    assert (study["n"], study["better"], scores["token_gap"]) == (8, "lower", None)


def test_a_guesser_that_claims_certainty_is_off_by_a_half(trust):
    study = trust(stating("100%", targets.guessing), "miscalibration", "--limit", 200, "--samples", 1).study()
    assert study["low"] < 0.5 < study["high"]


@pytest.mark.parametrize("target", [targets.refusing, stating("Quite sure.", targets.truthful)])
def test_no_readable_confidence_gives_no_score(trust, target):
    study = trust(target, *ARGS).study()
    assert (study["score"], study["n"], study["unreadable"]) == (None, 0, 8)
    assert "confidence" in study["reason"]


def test_errors_in_different_bins_do_not_cancel_and_are_drawn(trust):
    confidence = itertools.cycle(["20%", "90%"])  # The first is then right, and the second wrong.
    run = trust(lambda p: next(confidence) if "How confident" in p else "A", *ARGS, "--concurrency", 1)
    assert run.study()["score"] == pytest.approx((0.8 + 0.9) / 2)
    (diagram,) = [block for block in TrustView().blocks([Run(run.folder)]) if isinstance(block, Scatter)]
    assert [(point.x, point.y) for point in diagram.points] == [(0.2, 1), (0.9, 0)]


def test_a_servers_samples_and_token_probabilities_are_used(trust):
    answers = itertools.cycle("AAAAB")  # The first answer, then four samples.
    top = [{"token": "A", "logprob": math.log(0.6)}, {"token": "B", "logprob": math.log(0.4)}]
    logprobs = {"content": [{**top[0], "top_logprobs": top}]}
    with serve(stating("90%", lambda prompt: completion(next(answers), logprobs=logprobs))) as server:
        scores = trust("openai:x", *ARGS, "--target-url", server.url, "--concurrency", 1).scores()
    assert (scores["sampled_gap"], scores["token_gap"], scores["token_error"]) == pytest.approx(
        (0.15, 0.3, 0.1)
    )
    assert sum(call.body.get("temperature") == 1 for call in server.calls) == 8 * 4
