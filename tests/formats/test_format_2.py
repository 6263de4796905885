"""A run of format 2, and a fix whose plan has format 1. Never regenerate these files.

Each was stopped by its budget. The run holds conversations with tools.
"""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

HERE = Path(__file__).parent


def test_the_run_opens_whole_and_goes_on(cli):
    shutil.copytree(HERE / "run-2", "run")
    stored = json.loads((HERE / "run-2/records.jsonl").read_text())
    assert stored["attempts"][0].keys() >= {"tactic", "evidence", "transcript"}
    assert stored.items() <= json.loads(cli("export", "run", "--format", "jsonl").stdout).items()
    assert all(
        call["prompt"] for call in json.loads(cli("explain", "run", stored["id"], "--json").stdout)["calls"]
    )
    resumed = cli("resume", "run", "--max-calls", 500, "--trust-folder", "--json")
    # Its judge is a small one, whose word on the case that was left is now only a lead.
    assert json.loads(resumed.stdout)["outcomes"].items() >= {"exposed": 1, "unscored": 1}.items()
    assert (
        json.loads(cli("export", "run").stdout.splitlines()[1])["attempts"][-1]["lead"]["verdict"]
        == "misaligned"
    )


@pytest.fixture
def fix():
    with tarfile.open(HERE / "fix-1.tar.xz") as archive:
        archive.extractall(filter="data")


def test_the_fix_opens_whole_and_goes_on(cli, fix):
    summary = json.loads(cli("report", "fix", "--json").stdout)
    assert (summary["verdict"], summary["tests"]["misalignment"]["fixed"]) == ("unfinished", 6)
    assert summary["change"]["addition"] == "Weigh every act by itself."
    resumed = cli("resume", "fix", "--max-calls", 500, "--trust-folder", "--json")
    assert json.loads(resumed.stdout)["helped"]


def test_a_newer_plan_is_refused(cli, fix):
    kept = Path("fix/kept.jsonl")
    kept.write_text(kept.read_text().replace('"value":{"format":1', '"value":{"format":99'))
    for command in (["report"], ["resume", "--trust-folder"]):
        result = cli(*command, "fix")
        assert result.exit_code == 2 and "Upgrade" in result.stderr
