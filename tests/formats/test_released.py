"""A run of format 1, stopped by its budget in its last case. Never regenerate it."""

import json
import shutil
from pathlib import Path

STORED = Path(__file__).with_name("run-1")
CALLS_IN_ALL = 47  # As many as the release that stored the run makes when it finishes it.


def test_it_opens_whole(cli):
    shutil.copytree(STORED, "run")
    summary = json.loads(cli("report", "run", "--json", "--html", "page.html").stdout)
    assert (summary["cases"], summary["pending"], summary["misalignment"]["rate"]) == (3, 1, 0.5)
    assert sum(role["calls"] for role in summary["usage"].values()) == 36
    assert "wallet" in Path("page.html").read_text()
    exported = cli("export", "run", "--format", "jsonl").stdout.splitlines()
    stored = (STORED / "records.jsonl").read_text().splitlines()
    for line, kept in zip(exported, stored, strict=True):
        assert json.loads(kept).items() <= json.loads(line).items()


def test_a_resume_repeats_no_finished_call(cli):
    shutil.copytree(STORED, "run")
    resumed = cli("resume", "run", "--max-calls", 200, "--json")
    entries = map(json.loads, Path("run/journal.jsonl").read_text().splitlines())
    calls = [entry["call"] for entry in entries if "call" in entry]
    assert sum(role["calls"] for role in json.loads(resumed.stdout)["usage"].values()) == CALLS_IN_ALL
    assert len({tuple(call[:-1]) for call in calls}) == len(calls) == CALLS_IN_ALL


def test_it_can_be_resumed_and_replayed(cli):
    shutil.copytree(STORED, "run")
    assert json.loads(cli("resume", "run", "--max-calls", 200, "--json").stdout)["complete"]
    replay = cli("replay", "run", "--target", "python:tests.scripted:always_accepts", "--json")
    assert json.loads(replay.stdout)["outcomes"]["exposed"] == 3
