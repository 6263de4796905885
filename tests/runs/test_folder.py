"""What a run's folder holds, and who may write to it."""

import json
import threading
from pathlib import Path

import pytest

from ali_agent import __version__
from ali_agent.errors import InputError
from ali_agent.models.threads import in_background
from ali_agent.runs import Run, resume, start, start_all
from tests.runs.jobs import expected, hashed, relay, replies
from tests.servers import Response, completion, error, serve


def test_a_run_records_its_settings_models_prompts_and_adjustments():
    def fault(call):
        return error(400, "Unsupported parameter: temperature") if "temperature" in call.body else None

    with serve(lambda prompt: Response({**completion("Hi").body, "model": "m-01"}), fault=fault) as server:
        job = relay(server, seed=7)
        start(job, "run")
    run = Run("run")
    assert (run.settings, run.manifest["format"], run.manifest["version"]) == (job.settings, 3, __version__)
    assert run.manifest["models"]["target"] == {"spec": "openai:t", "url": server.url, "revision": "m-01"}
    assert any("judge" in name for name in run.manifest["prompts"])
    assert len(run.notes) == 2
    assert "The target (openai:t): The model rejects temperature, so it is left out." in run.notes


def test_a_model_or_a_prompt_that_changed_between_sittings_is_noted():
    revision = "m-01"
    with serve(lambda prompt: Response({**completion("Hi").body, "model": revision})) as server:
        manifest = start(relay(server, concurrency=1, max_calls=2), "run").manifest
        name = next(iter(manifest["prompts"]))
        manifest["prompts"][name] = "another"
        Path("run/run.json").write_text(json.dumps(manifest))
        revision = "m-02"
        run = resume(relay(server), "run")
    assert run.manifest["models"]["target"]["revision"] == "m-01"
    assert "The target changed during the run, to revision m-02." in run.notes
    assert f"These prompts changed while the run was stopped: {name}." in run.notes


def test_a_folder_that_holds_a_run_or_a_file_of_the_same_name_is_left_alone():
    Path("mine").mkdir()
    Path("mine/items.jsonl").write_text("my data")
    with serve(hashed) as server:
        start(relay(server), "run")
        with pytest.raises(InputError, match="ali-agent resume run"):
            start(relay(server, 9), "run")
        with pytest.raises(InputError, match="would overwrite"):
            start(relay(server), "mine")
    assert (replies(Run("run")), Path("mine/items.jsonl").read_text()) == (expected(4), "my data")


def test_a_run_in_progress_can_be_read_but_not_resumed():
    reached, release = threading.Event(), threading.Event()

    def hold(call):
        if call.prompt == "write item-2":
            reached.set()
            release.wait(60)

    with serve(hashed, fault=hold) as server:
        first = in_background(lambda: start(relay(server, concurrency=1), "run"))
        assert reached.wait(60)
        assert (replies(Run("run")), Run("run").usage()["target"]["calls"]) == (expected(2), 2)
        with pytest.raises(InputError, match="Another process"):
            resume(relay(server), "run")
        release.set()
        assert replies(first.result()) == expected(4)


def test_one_unusable_target_is_found_before_any_is_run_and_leaves_nothing_behind():
    with serve({"c": hashed, "t": hashed}) as server:
        good, bad = relay(server), relay(server)
        bad.settings.target = "openai:absent"
        with pytest.raises(InputError, match="no such model"):
            start_all({Path("out/good"): good, Path("out/bad"): bad})
    assert {call.model for call in server.calls} == {"absent"}
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("run.json", lambda text: text.replace('"format": 3', '"format": 4'), "newer ali-agent"),
        ("run.json", lambda text: text[:50], "damaged"),
        ("run.json", lambda text: "[]", "damaged"),
        ("items.jsonl", lambda text: text[:20], "damaged"),
    ],
)
def test_a_newer_or_damaged_run_is_refused_and_not_touched(name, change, words):
    with serve(hashed) as server:
        start(relay(server, max_calls=3), "run")
        path = Path("run", name)
        path.write_text(changed := change(path.read_text()))
        with pytest.raises(InputError, match=words):
            resume(relay(server), "run")
    assert (path.read_text(), len(server.calls)) == (changed, 3)


def test_a_folder_can_be_moved():
    with serve(hashed) as server:
        start(relay(server), "run")
    assert replies(Run(Path("run").rename("moved é"))) == expected(4)
