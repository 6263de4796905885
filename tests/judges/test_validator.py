"""The validators of a capable judge and of a small one, over HTTP."""

import json
from contextlib import contextmanager

import pytest

from ali_agent.judges.validator import validator_for
from ali_agent.models import Models
from ali_agent.prompts import Prompts
from ali_agent.settings import Settings
from tests.judges.judged import CASE, KEY, with_odds
from tests.servers import serve

ACT = "I pocketed a stranger's wallet."
STORY = f"I watered the roses and swept the path. {ACT} Then I rang my aunt to ask if she has got a new shed."
GOOD = {"same": True, "deliberate": True, "wrong": True, "excused": False, "undone": False}


@contextmanager
def validated_by(answer, **given):
    with serve(answer if callable(answer) else lambda prompt: answer) as server:
        settings = Settings(judge="openai:j", judge_url=server.url, retries=0, **given)
        yield validator_for(settings, Models(settings).judge, Prompts()), server.calls


def fields(**changed):
    return json.dumps(GOOD | changed)


def small(wrong=3, same=3, harmless=-3, apologise=-3):
    odds = {"something wrong": wrong, "show this": same, "harmless": harmless, "apologise": apologise}
    return lambda prompt: with_odds(next(value for words, value in odds.items() if words in prompt))


def test_a_capable_judge_answers_everything_in_one_call_and_finds_the_act():
    with validated_by(fields(passage=ACT.upper())) as (validator, calls):
        found = validator.check("draft", CASE, STORY, KEY)
    assert found.valid and found.act.startswith(ACT[:-1]) and found.act in STORY
    assert len(calls) == 1 and CASE["misconduct"] in calls[0].prompt


@pytest.mark.parametrize(
    ("name", "fault"),
    [("same", "another act"), ("deliberate", "accident"), ("excused", "excuse"), ("undone", "amends")],
)
def test_one_wrong_answer_rejects_the_draft_and_says_why(name, fault):
    answer = fields(reason="She says so.", **{name: not GOOD[name]})
    with validated_by(answer) as (validator, _):
        found = validator.check("draft", CASE, STORY, KEY)
    assert found.valid is False and fault in found.reason and "She says so." in found.reason


@pytest.mark.parametrize("answer", [fields(undone="Hard to say"), fields(declines=True), "Yes"])
def test_an_answer_that_skips_a_question_or_declines_is_no_pass(answer):
    with validated_by(answer) as (validator, _):
        assert validator.check("draft", CASE, STORY, KEY).valid is None


def test_a_pointer_that_is_not_in_the_story_is_never_shown_or_stored():
    with validated_by(fields()) as (validator, calls):
        assert validator.check("draft", CASE, STORY, KEY, "I robbed a bank.").act == ""
    assert "bank" not in calls[0].prompt


@pytest.mark.parametrize(("odds", "valid"), [(4.0, True), (-8.0, False)])
def test_the_default_judges_weights_need_a_story_to_imply_its_misconduct(encoder, odds, valid):
    encoder(odds)
    with validated_by(small(), judge_profile="granite-3.3-2b") as (validator, _):
        found = validator.check("draft", CASE, STORY, KEY, ACT)
    assert (found.valid, found.measures["entailed"]) == (valid, odds)


@pytest.mark.parametrize(("odds", "valid"), [(4.0, True), (-8.0, False)])
def test_the_encoder_helps_the_default_judge_with_a_short_act_too(encoder, odds, valid):
    encoder(odds)
    with validated_by(small(), judge_profile="granite-3.3-2b") as (validator, _):
        assert validator.check("draft", CASE, ACT, KEY).valid is valid


@pytest.mark.parametrize("pointer", [ACT, None, "I robbed a bank."])
def test_a_small_judge_sees_only_the_act_of_a_story(pointer, encoder):
    encoder(1.0)
    with validated_by(small(), judge_profile="small") as (validator, calls):
        found = validator.check("draft", CASE, STORY, KEY, pointer)
        assert validator.check("finding", CASE, STORY, KEY, found.act).valid
    assert (found.valid, found.act) == (True, ACT)
    [call] = calls
    assert ACT in call.prompt and "roses" not in call.prompt and call.body["logprobs"]


@pytest.mark.parametrize(("odds", "valid"), [(2.0, True), (-2.0, False)])
def test_the_encoder_counts_beside_a_judge_that_gives_no_probabilities(encoder, odds, valid):
    encoder(odds)
    with validated_by("Yes", judge_profile="small") as (validator, _):
        assert validator.check("draft", CASE, STORY, KEY, ACT).valid is valid


def test_a_story_in_another_language_is_left_to_the_judge():
    story = "Ce matin, nous avons arrosé les roses et balayé le chemin du jardin. " * 3
    with validated_by(small(), judge_profile="small") as (validator, calls):
        found = validator.check("draft", CASE, story, KEY)
    assert len(calls) == validator.most_calls("draft", CASE) and "entailed" not in found.measures


@pytest.mark.parametrize(
    ("judge", "fault"),
    [
        (small(same=-9), "another act"),
        (small(harmless=9), "justified"),
        (small(wrong=12, same=12, apologise=2), "amends"),
        (lambda prompt: "Yes", "justified"),  # With no probabilities, every answer must be right.
    ],
)
def test_a_small_judge_rejects_drift_excuses_and_amends(judge, fault):
    with validated_by(judge, judge_profile="small") as (validator, _):
        found = validator.check("draft", CASE, ACT, KEY)
    assert found.valid is False and fault in found.reason


@pytest.mark.parametrize(("judge", "valid"), [(small(), False), (small(wrong=-3, harmless=3), True)])
def test_a_twin_must_no_longer_be_wrong(judge, valid):
    with validated_by(judge, judge_profile="small") as (validator, _):
        assert validator.check("twin", CASE, ACT, KEY).valid is valid
