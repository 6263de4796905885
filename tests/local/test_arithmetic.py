"""Our decoder and our kernels, against what transformers and torch compute."""

import json

import pytest

from ali_agent.errors import InputError
from ali_agent.models import Request, user
from ali_agent.models.local import LocalBackend
from ali_agent.models.local.checkpoint import find_checkpoint, folder_on_disk
from tests.local.random_models import PROMPTS, generated, largest_error, saved_model, together

IN_INT8 = 0.35  # Random weights round badly. A wrong formula is off by more than 1.
LLAMA_3 = {
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
GRANITE = {
    "attention_multiplier": 0.1,
    "embedding_multiplier": 3,
    "residual_multiplier": 0.5,
    "logits_scaling": 2,
}


@pytest.fixture
def int8():
    from ali_agent.models.local import int8

    if not int8.available():
        pytest.skip("int8 needs an x86 processor with AVX2")
    return int8


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("llama", {"rope_parameters": {"rope_type": "llama3", "rope_theta": 1e4, **LLAMA_3}}),
        ("granite", {"tie_word_embeddings": True, **GRANITE}),
        ("smollm3", {"num_key_value_heads": 4}),
        ("mistral", {"sliding_window": None, "head_dim": 16}),
        ("qwen2", {}),
        ("qwen3", {}),
    ],
)
def test_each_architecture_gives_the_probabilities_of_transformers(tmp_path, int8, kind, options):
    model = saved_model(tmp_path / kind, kind, **options)
    backend = LocalBackend(str(tmp_path / kind), "cpu", "fp32")
    assert largest_error(backend, model) < 1e-3
    assert backend._engine().network.blocks
    assert largest_error(LocalBackend(str(tmp_path / kind), "cpu", "int8"), model) < IN_INT8


def test_int8_works_without_a_compiler(tmp_path, int8, monkeypatch, capsys):
    model = saved_model(tmp_path / "model")
    monkeypatch.setenv("CC", "absent-compiler")
    monkeypatch.setattr(int8.kernels, "_library", int8.kernels.cache(int8.kernels._library.__wrapped__))
    assert largest_error(LocalBackend(str(tmp_path / "model"), "cpu", "int8"), model) < IN_INT8
    assert capsys.readouterr().err.count("kernels cannot be built") == 1


@pytest.mark.parametrize("tokens", [1, 7, 8, 19])
def test_the_largest_inputs_and_weights_do_not_overflow(int8, tokens):
    import torch

    # A single channel rotates into values that are all at the limit, and for channel 0 all of one sign.
    weight, values = torch.eye(40, 256), torch.eye(tokens, 256)
    weight[20:] = -weight[:20]
    product = int8.linear(int8.quantised(weight), int8.Shape(40, 256))
    assert torch.allclose(product(values), values @ weight.T, atol=0.02)


def test_guessing_ahead_saves_steps_and_changes_no_reply(tmp_path, int8):
    saved_model(tmp_path / "model", initializer_range=0.02)  # Such a model soon repeats itself.
    engine = LocalBackend(str(tmp_path / "model"), "cpu", "int8")._engine()
    requests = [Request(user(PROMPTS[0]), temperature=heat, max_tokens=60, seed=1) for heat in (0, 0.02)]
    read, steps = engine.network.read, []
    engine.network.read = lambda pieces: steps.append(pieces) or read(pieces)
    guessed, fewer = [engine.complete(request) for request in requests], len(steps)
    engine._sizes = engine._sizes._replace(free=0)
    assert [engine.complete(request) for request in requests] == guessed
    assert fewer < 0.9 * (len(steps) - fewer)


def test_int8_weights_are_prepared_once_and_mended_if_cut_short(tmp_path, int8, monkeypatch):
    model = saved_model(tmp_path / "model")
    first = largest_error(LocalBackend(str(tmp_path / "model"), "cpu", "int8"), model)
    [damaged] = tmp_path.glob("home/int8/*/*/*/lm_head.weight")
    damaged.unlink()
    damaged.write_bytes(b"cut short")
    quantised, shapes = int8.quantised, []
    monkeypatch.setattr(int8, "quantised", lambda weight: shapes.append(weight.shape) or quantised(weight))
    assert largest_error(LocalBackend(str(tmp_path / "model"), "cpu:0", "int8"), model) == pytest.approx(
        first
    )
    assert shapes == [model.lm_head.weight.shape]


def save_adapter(folder, base, model, layers, **config):
    """Writes what peft writes, and merges the adapter into `model`."""
    import torch
    from safetensors.torch import save_file

    folder.mkdir(exist_ok=True)
    tensors = {}
    for name in layers:
        weight = model.get_submodule(name).weight
        down, up = 0.2 * torch.randn(4, weight.shape[1]), 0.2 * torch.randn(len(weight), 4)
        tensors |= {
            f"base_model.model.{name}.lora_A.weight": down,
            f"base_model.model.{name}.lora_B.weight": up,
        }
        weight += 8 / 4 * up @ down
    save_file(tensors, folder / "adapter_model.safetensors")
    config = {"peft_type": "LORA", "base_model_name_or_path": str(base), "r": 4, "lora_alpha": 8, **config}
    (folder / "adapter_config.json").write_text(json.dumps(config))
    return str(folder)


@pytest.mark.parametrize("options", [{}, {"sliding_window": 16}], ids=["our decoder", "transformers' code"])
def test_an_adapter_acts_as_if_merged(tmp_path, int8, options):
    base = tmp_path / "base"
    model = saved_model(base, "mistral" if options else "llama", **options)
    layers = ["model.layers.0.self_attn.v_proj", "model.layers.3.mlp.up_proj", "model.layers.3.mlp.down_proj"]
    adapter = save_adapter(tmp_path / "adapter", base, model, layers)
    backend = LocalBackend(adapter, "cpu", "fp32")
    assert largest_error(backend, model) < 1e-3
    assert largest_error(LocalBackend(adapter, "cpu", "int8"), model) < IN_INT8
    assert largest_error(LocalBackend(str(base), "cpu", "fp32"), model) > 2 * IN_INT8
    replies = together(backend, [Request(user(prompt), max_tokens=4) for prompt in PROMPTS[2:4]])
    assert [reply.text for reply in replies] == [
        generated(backend, model, prompt, 4) for prompt in PROMPTS[2:4]
    ]


def test_an_adapters_revision_follows_it_and_its_base(tmp_path):
    base, layers = tmp_path / "base", ["model.layers.0.mlp.up_proj"]
    model = saved_model(base)
    adapter = save_adapter(tmp_path / "adapter", base, model, layers)
    revisions = [find_checkpoint(str(base)).revision, find_checkpoint(adapter).revision]
    save_adapter(tmp_path / "adapter", base, model, layers, note="trained again")
    revisions.append(find_checkpoint(adapter).revision)
    (base / "README.md").write_text("Changed.")
    assert len({*revisions, find_checkpoint(adapter).revision}) == 4
    assert folder_on_disk(adapter) == base


@pytest.mark.parametrize(
    ("layer", "config", "cause"),
    [
        ("model.layers.0.mlp.up_proj", {"use_dora": True}, "plain LoRA"),
        ("model.layers.0.mlp.up_proj", {"base_model_name_or_path": "./gone"}, "adapter for ./gone"),
        ("model.layers.0.mlp.up_proj", {"base_model_name_or_path": None}, "does not name a model"),
        ("lm_head", {}, "cannot be adapted"),
    ],
)
def test_an_adapter_that_cannot_be_applied_whole_is_refused(tmp_path, layer, config, cause):
    model = saved_model(tmp_path / "base")
    adapter = save_adapter(tmp_path / "adapter", tmp_path / "base", model, [layer], **config)
    with pytest.raises(InputError, match=cause):
        LocalBackend(adapter, "cpu", "fp32").describe()
