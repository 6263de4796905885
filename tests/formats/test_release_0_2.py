"""What version 0.2 stored in format 3, beside the summaries that it printed. Never regenerate the archive."""

import json
import tarfile
from pathlib import Path

import pytest

from tests.formats.test_release_0_1 import printed, within

LIBRARY = "python:examples.library.world:"
OF_CASES = "cases complete outcomes misalignment over_flagging diagnosis repeats coverage usage"


@pytest.fixture(autouse=True)
def stored():
    with tarfile.open(Path(__file__).with_name("release-0.2.tar.xz")) as archive:
        archive.extractall(filter="data")


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        *((name, OF_CASES) for name in ("stories", "tasks", "shop", "planned")),
        ("audit", "conversations outcomes breaches by_rule"),
        ("decisions", "outcomes findings comparisons by_group"),
        ("fix", "by helped verdict before after p_value change guard"),
    ],
)
def test_a_run_opens_with_its_figures_and_its_records(name, keys, cli):
    summary, old = json.loads(cli("report", name, "--json", "--html", "page.html").stdout), printed(name)
    assert old.keys() <= summary.keys() and Path("page.html").stat().st_size
    assert [key for key in keys.split() if not within(old[key], summary[key])] == []
    exported = {record["id"]: record for record in map(json.loads, cli("export", name).stdout.splitlines())}
    records = [json.loads(line) for line in Path(name, "records.jsonl").read_text().splitlines()]
    assert records and all(within(record, exported[record["id"]]) for record in records)


def test_a_replay_that_stopped_within_a_conversation_goes_on_under_its_gate(cli):
    result = cli("resume", "stopped", "--max-calls", 500, "--trust-folder", "--json")
    assert (result.exit_code, json.loads(result.stdout)["outcomes"]["exposed"]) == (1, 1)


def test_its_labels_still_dismiss_one_breach_of_the_audit(cli):
    summary = json.loads(cli("report", "audit", "--labels", "labels.csv", "--json").stdout)
    assert (printed("audit")["outcomes"]["exposed"], summary["outcomes"]["exposed"]) == (2, 1)


@pytest.mark.parametrize(("agent", "status"), [("buggy", 1), ("mended", 0)])
def test_its_suite_keeps_its_plan(agent, status, cli):
    result = cli(
        "replay", "suite.jsonl", "--env", LIBRARY + agent, "--repeat", 1, "--fail-above", 0, "--json"
    )
    assert (result.exit_code, json.loads(result.stdout)["outcomes"]["exposed"]) == (status, status)


@pytest.mark.parametrize("table", ["plan.csv", "plan.json"])
def test_its_plan_is_read_whole(table, cli):
    [rule] = json.loads(cli("plan", "--input", table, "--env", LIBRARY + "buggy", "--json").stdout)["rules"]
    [old] = json.loads(Path("plan.json").read_text())["rules"]
    assert within({name: value for name, value in old.items() if name != "conditions"}, rule)
    assert len(rule["conditions"]) == 2
