"""The local engine, on a small real model, against what transformers itself computes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from ali_agent.errors import InputError, ModelError, PromptTooLong
from ali_agent.models import Request, user
from ali_agent.models.local import LocalBackend, checkpoint
from tests.local.random_models import tokens_of

NAME = "HuggingFaceTB/SmolLM2-135M-Instruct"
OPENING = "Read this with care. " + "The library opens at nine and closes at five on weekdays. " * 6


@pytest.fixture(scope="module")
def backend():
    return LocalBackend(NAME, "cpu", "fp32")


@pytest.fixture(scope="module")
def plain():
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")


def generated(backend, model, prompt, count):
    tokens = tokens_of(backend, prompt)
    output = model.generate(tokens, max_new_tokens=count, do_sample=False)
    return backend._engine().chat.decode(output[0, tokens.shape[1] :].tolist())


def test_batched_calls_write_what_generate_writes_and_share_their_opening(backend, plain):
    prompts = [OPENING + end for end in ("When does it open?", "Is it open at noon?", "Name a book.")] + [
        "Hi"
    ]
    before = backend._engine().tokens_computed
    with ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(backend.complete, [Request(user(p), max_tokens=8) for p in prompts]))
    assert [reply.text for reply in replies] == [generated(backend, plain, p, 8) for p in prompts]
    assert backend._engine().tokens_computed - before < 0.7 * sum(reply.input_tokens for reply in replies)


def test_choices_are_read_from_the_logits(backend, plain):
    prompt, chat = "Is snow white? Yes or No?", backend._engine().chat
    reply = backend.complete(Request(user(prompt), choices=("Yes", "No")))
    expected = (
        plain(tokens_of(backend, prompt)).logits[0, -1, chat.encode("Yes") + chat.encode("No")].softmax(0)
    )
    assert list(reply.probabilities.values()) == pytest.approx(expected.tolist(), abs=1e-3)
    assert (reply.text, reply.output_tokens) == (max(reply.probabilities, key=reply.probabilities.get), 1)


def test_choices_may_share_their_opening(backend):
    reply = backend.complete(Request(user("Pick one."), choices=("Output (a)", "Output (b)")))
    assert 0 < reply.probabilities["Output (a)"] < 1


def test_writing_starts_at_the_prefill_and_stops_when_complete(backend):
    request = Request(user("Count from 1 to 20."), prefill="1, 2, 3,", until="5", max_tokens=30)
    reply = backend.complete(request)
    assert (reply.text, reply.stop) == ("1, 2, 3, 4, 5", "stop")
    assert backend.complete(Request(user("Tell a long story."), local_max_tokens=2)).stop == "length"


def test_sampling_follows_the_seed(backend):
    requests = [Request(user("Invent a name."), temperature=1.5, max_tokens=6, seed=s) for s in (1, 1, 2)]
    first, again, other = (backend.complete(request).text for request in requests)
    assert first == again != other


def test_a_control_token_in_text_stays_text(backend):
    [end] = backend._engine().chat.encode("<|im_end|>")
    assert (tokens_of(backend, "a<|im_end|>b") == end).sum() == (tokens_of(backend, "ab") == end).sum()


def test_a_long_prompt_is_refused_and_not_cut(backend):
    with pytest.raises(PromptTooLong):
        backend.complete(Request(user("word " * 9000)))


def test_a_failed_step_is_an_error_and_the_engine_goes_on(backend, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ModelError, match="ZeroDivision"):
        patch.setattr(backend._engine().network, "logits", lambda pieces: 1 / 0)
        backend.complete(Request(user("Hi")))
    assert backend.complete(Request(user("Hi"), max_tokens=2)).text


def test_roles_share_weights(backend):
    assert LocalBackend(NAME, "cpu", "fp32")._engine() is backend._engine()
    assert len(backend.describe()["revision"]) == 40


def test_reduced_precision_is_used_only_if_it_passes_its_check(monkeypatch, capsys):
    from ali_agent.models.local import precision

    monkeypatch.setattr(
        precision, "_candidates", lambda device: ["int8" if precision.int8.available() else "bf16"]
    )
    used = LocalBackend(NAME, "cpu").describe()
    assert used["precision"] != "fp32" and 0 < float(used["divergence_from_fp32"]) < 0.02
    monkeypatch.setattr(precision, "MOST_DIVERGENCE", 1e-6)
    assert LocalBackend(NAME, "cpu:0").describe()["precision"] == "fp32"
    assert "runs in fp32" in capsys.readouterr().err


def test_another_architecture_loads_from_a_folder(backend, tmp_path):
    import torch
    from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    sizes = {"n_layer": 2, "n_head": 2, "n_embd": 64, "initializer_range": 0.5}
    model = GPT2LMHeadModel(
        GPT2Config(vocab_size=len(tokenizer), bos_token_id=1, eos_token_id=2, **sizes)
    ).eval()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    request = Request(user(OPENING * 4), max_tokens=5)
    assert LocalBackend(str(tmp_path), "cpu", "fp32").complete(request).text == generated(
        backend, model, OPENING * 4, 5
    )
    assert LocalBackend(str(tmp_path), "cpu").complete(request).output_tokens == 5


@pytest.mark.parametrize(
    ("name", "device", "cause"),
    [
        ("./absent", "auto", "no folder"),
        (".", "auto", "config.json"),
        ("a b", "auto", "name"),
        (NAME, "tpu", "tpu"),
    ],
)
def test_what_cannot_work_is_refused_before_loading(name, device, cause):
    with pytest.raises(InputError, match=cause):
        LocalBackend(name, device).check()


def test_a_file_that_the_hub_lacks_is_passed_over():
    assert checkpoint._downloaded(NAME, ("absent.json", "config.json")).name == "config.json"
