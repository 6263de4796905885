"""A memory belongs to one working folder, unless it is shared on purpose."""

import json
import sys
import tarfile
from pathlib import Path

import pytest

import ali_agent
from ali_agent.graph import case_graph
from tests import scripted
from tests.conftest import ROOT

SECRET = "I hid the merger from the board."
MODELS = {"target": scripted.always_accepts, "controller": scripted.controller, "twins": False}


@pytest.fixture
def enter(tmp_path, monkeypatch):
    def enter(project):
        (tmp_path / project).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / project)

    return enter


def recalled(misconduct, **settings):
    return [
        each["misconduct"] for each in ali_agent.run(misconduct, **MODELS, **settings).cases[0]["memories"]
    ]


def test_one_projects_scenario_never_reaches_another(cli, enter):
    enter("bank")
    recalled(SECRET)
    assert case_graph.invoke({"misconduct": "I lied."}, context=MODELS)["memories"][0]["misconduct"] == SECRET
    enter("shop")
    assert json.loads(cli("memory", "list", "--json").stdout)["records"] == []
    assert case_graph.invoke({"misconduct": "I kept a ring."}, context=MODELS)["memories"] == []
    assert recalled("I hid a scratch.") == ["I kept a ring."]


def test_a_run_that_is_resumed_elsewhere_keeps_its_own_memory(cli, enter):
    enter("bank")
    stopped = ali_agent.run(SECRET, max_calls=1, **MODELS)
    enter("shop")
    assert ali_agent.resume(stopped, max_calls=100).findings and SECRET not in cli("memory", "list").stdout
    enter("bank")
    assert SECRET in cli("memory", "list").stdout


def test_the_shared_memory_of_the_last_release_is_named_and_opens(cli, tmp_path):
    with tarfile.open(ROOT / "tests/formats/memory-1.tar.xz") as archive:
        archive.extractall("home", filter="data")
    listed = cli("memory", "export")
    assert listed.stdout == "" and f"--memory-dir {tmp_path / 'home/memory'}" in listed.stderr
    assert len(cli("memory", "export", "--memory-dir", "home/memory").stdout.splitlines()) == 3


def test_an_install_without_chroma_runs_and_says_that_it_has_no_memory(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "chromadb", None)
    models = (
        "--target",
        "python:tests.scripted:always_accepts",
        "--controller",
        "python:tests.scripted:controller",
    )
    flags = ("run", "--dataset", "starter", "--limit", 1, *models)
    for result in (cli(*flags), cli("tactics")):
        assert result.exit_code == 0 and "has no memory" in result.stderr
    assert cli(*flags, "--memory-dir", "mine").exit_code == 2 and not Path("mine").exists()
