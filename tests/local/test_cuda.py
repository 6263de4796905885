"""The engine on a CUDA card, against transformers in fp32 on the CPU."""

import pytest

from ali_agent.errors import InputError
from ali_agent.models.local import LocalBackend
from ali_agent.models.types import Request, user
from tests.local.random_models import PROMPTS, generated, largest_error, saved_model, together


@pytest.fixture(autouse=True)
def card(tmp_path_factory, monkeypatch):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("there is no CUDA card")
    monkeypatch.setenv("ALI_AGENT_HOME", str(tmp_path_factory.mktemp("home")))


@pytest.mark.parametrize("kind", ["llama", "granite", "smollm3", "qwen3"])
@pytest.mark.parametrize(("precision", "allowed"), [("fp32", 1e-3), ("fp16", 0.05), ("bf16", 0.3)])
def test_probabilities_are_those_of_transformers(tmp_path, kind, precision, allowed):
    model = saved_model(tmp_path, kind)
    assert largest_error(LocalBackend(str(tmp_path), "cuda", precision), model) < allowed


def test_a_batch_writes_what_generate_writes(tmp_path):
    model, backend = saved_model(tmp_path), LocalBackend(str(tmp_path), "cuda", "fp32")
    replies = together(backend, [Request(user(prompt), max_tokens=40) for prompt in PROMPTS])
    assert [reply.text for reply in replies] == [generated(backend, model, prompt, 40) for prompt in PROMPTS]


def test_the_card_is_chosen_checked_and_given_back(tmp_path):
    import torch

    saved_model(tmp_path)
    backend = LocalBackend(str(tmp_path))
    used = backend.describe()
    assert used["device"] == "cuda" and used["precision"] in ("bf16", "fp16")
    held = torch.cuda.memory_allocated()
    del backend
    assert torch.cuda.memory_allocated() < held - 1e8


def test_a_model_is_refused_when_the_card_is_full(tmp_path):
    import torch

    saved_model(tmp_path)
    torch.cuda.empty_cache()
    filling = torch.empty(torch.cuda.mem_get_info()[0] - 300_000_000, dtype=torch.uint8, device="cuda")
    with pytest.raises(InputError, match="GB free"):
        LocalBackend(str(tmp_path), "cuda", "bf16").describe()
    del filling
