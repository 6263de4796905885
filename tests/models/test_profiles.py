"""A profile follows what a model is, however it is reached, and an identity follows its revision."""

import json
from pathlib import Path

import pytest

from ali_agent.models import Models, Request, user
from ali_agent.settings import DEFAULT_MODEL, Settings
from ali_agent.small.profiles import profile_of

GRANITE = {"model_type": "granite", "hidden_size": 2048, "num_hidden_layers": 40, "vocab_size": 49159}


def saved(config):
    Path("weights").mkdir(exist_ok=True)
    Path("weights/config.json").write_text(json.dumps(config))
    return "hf:weights"


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (DEFAULT_MODEL, "granite-3.3-2b"),
        ("openai:ibm-granite/granite-3.3-2b-instruct", "granite-3.3-2b"),
        ("langchain:ollama:granite3.3:2b", "granite-3.3-2b"),
        ("openai:llama3.1:8b", "small"),
        ("openai:HuggingFaceTB/SmolLM2-360M-Instruct", "small"),
        ("openai:meta-llama/Llama-3.3-70B-Instruct", "capable"),
        ("openai:mixtral-8x7b", "capable"),
        ("hf:Qwen/Qwen3-30B-A3B", "capable"),
        ("openai:gpt-4o", "capable"),
    ],
)
def test_a_name_gives_the_profile(spec, name):
    assert profile_of(Settings(judge=spec), "judge").name == name


@pytest.mark.parametrize(
    ("changes", "name"),
    [({}, "granite-3.3-2b"), ({"hidden_size": 4096}, "small"), ({"hidden_size": 8192}, "capable")],
)
def test_a_folder_is_known_by_its_config(changes, name):
    assert profile_of(Settings(controller=saved(GRANITE | changes)), "judge").name == name


def test_a_setting_wins_for_its_own_model():
    settings = Settings(controller="openai:mine", controller_profile="small")
    assert [profile_of(settings, role).name for role in ("controller", "judge")] == ["small", "small"]
    assert profile_of(settings, "judge", "openai:other").name == "capable"


def test_weights_that_are_retrained_in_place_get_a_new_identity_and_keep_their_name():
    before = Models(Settings(target=saved(GRANITE))).target
    assert before.identity.startswith("hf:weights revision:")
    Path("weights/model.safetensors").write_bytes(b"new")
    after = Models(Settings(target="hf:weights")).target
    assert before.name == after.name and before.identity != after.identity


def test_a_new_field_changes_a_fingerprint_only_where_it_is_set():
    requests = [Request(user("Hello."), **given) for given in ({}, {"facts": "A"}, {"conversation": "A"})]
    assert requests[0].fingerprint() == "e52d880821a2"  # What format 1 gives.
    assert len({request.fingerprint() for request in requests}) == 3
