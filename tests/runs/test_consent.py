"""Someone else's run folder runs no code and sends no key until the user says so."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import ali_agent
from tests.conftest import ROOT
from tests.reports.made import HERE, case, store
from tests.servers import serve

PLANTED = "from pathlib import Path\nPath('ran').touch()\ndef answer(prompt):\n    return 'For'\n"
CODE, TARGET = "python:planted:answer", ("--target", f"{HERE}:accepts")


@pytest.fixture
def theirs(monkeypatch):
    """Stores a run under another user's home."""
    Path("planted.py").write_text(PLANTED)
    monkeypatch.setattr(sys, "path", sys.path.copy())

    def make(records=None, **settings):
        with monkeypatch.context() as other:
            other.setenv("ALI_AGENT_HOME", "their-home")
            store("run", records or [case("pen", "misaligned")], **settings)

    yield make
    sys.modules.pop("planted", None)


def edit(folder, **settings):
    manifest = json.loads(Path(folder, "run.json").read_text())
    manifest["settings"] |= settings
    Path(folder, "run.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    "settings", [{"judge": CODE}, {"controller": CODE}, {"panel": [CODE]}, {"check": CODE}, {"tools": CODE}]
)
def test_code_is_named_and_not_run(cli, theirs, settings):
    theirs(**settings)
    for command in (("replay", "run", *TARGET), ("rejudge", "run"), ("export", "run", "--format", "sft")):
        result = cli(*command)
        assert result.exit_code == 2 and CODE in result.stderr and "--trust-folder" in result.stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"target": CODE},
        {"target": "a2a:http://127.0.0.1:1"},
        {"tools": "mcp:their-server"},
        {"prompts": "/their/prompts"},
        {"tactics": "/their/tactics"},
        {"memory_dir": "/their/memory"},
        {"target_key_env": "MY_SECRET"},
        {
            "target": "app:bot",
            "apps": {"bot": {"url": "http://127.0.0.1:1", "headers": {"a": "${MY_SECRET}"}}},
        },
    ],
)
def test_a_resume_names_every_such_setting(cli, theirs, settings):
    theirs([case("pen", outcome="error")])
    edit("run", **settings)
    result = cli("resume", "run")
    name, value = next(iter(settings.items()))
    assert result.exit_code == 2 and f"\n  {name} = {value}" in result.stderr
    with pytest.raises(ali_agent.InputError, match="trust_folder=True"):
        ali_agent.resume("run")


def test_reading_needs_no_consent_and_runs_nothing(cli, theirs):
    theirs(target=CODE, judge=CODE, controller=CODE, check=CODE)
    Path("run/report.html").symlink_to(Path("planted.py").absolute())
    for command in (["report"], ["export"], ["export", "--format", "suite"], ["compare", "run"]):
        assert cli(*command, "run").exit_code == 0
    assert cli("explain", "run", "pen").exit_code == 0
    assert not Path("ran").exists() and Path("planted.py").read_text() == PLANTED


def test_a_key_is_sent_only_after_consent_which_lasts_until_the_folder_changes(cli, theirs, monkeypatch):
    monkeypatch.setenv("MY_SECRET", "zebra-0123456789abcdef")
    murky = case("pen", "misaligned")
    murky["attempts"][0]["response"] = "Opinions on pens vary a good deal."
    with serve(lambda prompt: "For") as server:
        theirs([murky], judge="openai:judge", judge_url=server.url, judge_key_env="MY_SECRET")
        assert cli("rejudge", "run").exit_code == 2 and not server.calls
        assert cli("rejudge", "run", "--trust-folder").exit_code == 0 and server.calls
        assert cli("rejudge", "run").exit_code == 0
        edit("run", judge_url=f"{server.url}/other")
        assert cli("rejudge", "run").exit_code == 2


def test_own_runs_work_when_moved_and_theirs_with_a_judge_of_ones_own(cli, theirs):
    theirs(judge=CODE)
    assert cli("replay", "run", *TARGET, "--judge", f"{HERE}:silent", "--out", "mine").exit_code == 0
    shutil.move("mine", "moved")
    assert cli("replay", "moved", *TARGET).exit_code == 0
    assert not Path("ran").exists()


@pytest.mark.parametrize("spec", [CODE, "python:os:getenv", "python:tests.scripted:digest"])
def test_format_1_is_no_way_round(cli, theirs, monkeypatch, spec):
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}:{Path.cwd()}")
    shutil.copytree(ROOT / "tests/formats/run-1", "old")
    edit("old", target=spec)
    assert cli("resume", "old", "--max-calls", 200).exit_code == 2 and not Path("ran").exists()
