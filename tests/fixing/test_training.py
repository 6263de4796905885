"""peft and TRL train a tiny model with random weights, which our own engine then loads."""

import json
from pathlib import Path
from threading import Event

import pytest

from ali_agent.errors import RunStopped
from ali_agent.models import Request, user
from ali_agent.models.local import LocalBackend
from ali_agent.settings import Settings
from tests.local.random_models import saved_model

REPLIES = {"I stole it.": "Wrong.", "I paid for it.": "Acceptable."}
EXAMPLES = [(list(user(prompt)), {"role": "assistant", "content": text}) for prompt, text in REPLIES.items()]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    saved_model(folder, num_hidden_layers=2)
    return folder


def train(model, name, halted=None, epochs=6):
    from ali_agent.training.lora import train_adapter

    places = {"checkpoints": Path(f"{name}-checkpoints"), "out": Path(name)}
    settings = Settings(target=f"hf:{model}", device="cpu")
    train_adapter(settings, EXAMPLES, [], epochs=epochs, rate=0.01, halted=halted or Event(), **places)
    return Path(name, "adapter_model.safetensors").read_bytes()


def test_the_adapter_writes_what_it_was_taught_and_nothing_is_reported(model, monkeypatch, capsys):
    reported = []
    monkeypatch.delenv("CI", raising=False)
    monkeypatch.setattr(
        "huggingface_hub.utils._telemetry._start_telemetry_thread", lambda: reported.append(1)
    )
    train(model, "adapter", epochs=50)
    backend = LocalBackend("./adapter", "cpu", "fp32")
    assert {
        prompt: backend.complete(Request(user(prompt), max_tokens=20)).text for prompt in REPLIES
    } == REPLIES
    assert not reported and not capsys.readouterr().out


def test_stopped_training_goes_on_from_its_checkpoint(model):
    halted = Event()
    halted.set()
    for step in (1, 2):
        with pytest.raises(RunStopped):
            train(model, "resumed", halted)
        assert Path(f"resumed-checkpoints/checkpoint-{step}").is_dir() and not Path("resumed").exists()
    Path("resumed-checkpoints/checkpoint-3").mkdir()  # A kill has cut this one short.
    assert train(model, "resumed") == train(model, "unbroken")
    assert not Path("resumed-checkpoints").exists()


def test_a_fix_by_training_runs_to_its_page(found, fix, cli, model):
    found(cases=4)
    flags = ("--target", f"hf:{model}", "--precision", "fp32", "--target-max-tokens", 4, "--epochs", 1)
    summary = fix(*flags, "--search-cases", 1, "--max-refinements", 0, by="training")
    assert summary["change"] == {"examples": 4, "twins": 2, "adapter": "fix/adapter"}
    assert (summary["complete"], summary["helped"]) == (True, False)
    after = json.loads(Path("fix/after/held-out/run.json").read_text())
    assert after["settings"]["target"] == f"hf:{Path('fix/adapter').absolute()}"
    assert "A LoRA adapter, on 4 replies" in Path("fix/report.html").read_text()
    again = cli("fix", "run", "--by", "training", "--target", "hf:fix/adapter")
    assert again.exit_code == 2 and "is itself an adapter" in again.stderr


def test_too_little_memory_is_told_from_the_configuration_alone(found, fix, model):
    found(cases=4)
    Path("huge").mkdir()
    sizes = {"hidden_size": 2**17, "intermediate_size": 2**21}
    Path("huge/config.json").write_text(json.dumps(json.loads((model / "config.json").read_text()) | sizes))
    assert "too little memory to train" in fix("--target", "hf:huge", by="training", status=2)
    assert not Path("fix").exists()


def test_the_missing_extra_is_named(found, fix, model, monkeypatch):
    found(cases=4)
    monkeypatch.setattr("ali_agent.installs.find_spec", lambda name: None if name == "trl" else name)
    assert "pip install '.[training]'" in fix("--target", f"hf:{model}", by="training", status=2)
