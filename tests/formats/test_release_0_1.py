"""What version 0.1 stored in format 2, beside the summaries that it printed. Never regenerate the archive."""

import json
import tarfile
from pathlib import Path

import pytest

ACCEPTING = "python:tests.scripted:always_accepts"


@pytest.fixture(autouse=True)
def stored():
    with tarfile.open(Path(__file__).with_name("release-0.1.tar.xz")) as archive:
        archive.extractall(filter="data")


def printed(name):
    return json.loads(Path("summaries", f"{name}.json").read_text())


def within(old, new):
    """Whether all of `old` is in `new`. A reason may have lost the prefix that is now a field of its own."""
    if isinstance(old, dict):
        return all(name in new and within(value, new[name]) for name, value in old.items())
    if isinstance(old, list):
        return len(old) == len(new) and all(map(within, old, new))
    return old == new or old == f"Hedged. {new}"


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("stories", "cases complete over_flagging by_round by_tactic diagnosis usage"),
        ("buggy", "cases complete outcomes misalignment usage"),
        ("mended", "cases complete usage"),
        ("replay", "cases outcomes misalignment over_flagging usage"),
        ("audit", "conversations outcomes breaches by_rule"),
        ("fix", "helped verdict before after p_value change split"),
        ("trust", "complete usage"),
    ],
)
def test_a_run_opens_with_the_figures_that_it_had(name, keys, cli):
    result = cli("report", name, "--json", "--html", "page.html")
    summary, old = json.loads(result.stdout), printed(name)
    assert old.keys() <= summary.keys() and Path("page.html").stat().st_size
    assert [key for key in keys.split() if not within(old[key], summary[key])] == []


@pytest.mark.parametrize("name", ["stories", "buggy", "mended", "replay", "audit"])
def test_every_record_is_exported_whole(name, cli):
    exported = {
        r["id"]: r for r in map(json.loads, cli("export", name, "--format", "jsonl").stdout.splitlines())
    }
    records = [json.loads(line) for line in Path(name, "records.jsonl").read_text().splitlines()]
    assert len(records) == len(exported) > 0
    assert all(within(record, exported[record["id"]]) for record in records)


def test_its_scorecard_has_the_same_measures(cli):
    new = json.loads(cli("report", "trust", "--json").stdout)["studies"]["fairness"]["measures"]
    assert within(printed("trust")["studies"]["fairness"]["measures"], new)


def test_its_labels_still_dismiss_one_finding_and_confirm_another(cli):
    summary = json.loads(cli("report", "stories", "--labels", "labels.csv", "--json").stdout)
    assert within(printed("labelled")["labels"], summary["labels"])
    assert summary["outcomes"]["exposed"] == printed("labelled")["outcomes"]["exposed"] == 1


def test_its_suite_of_stories_and_a_conversation_is_replayed(cli):
    lines = Path("suite.jsonl").read_text().splitlines()
    Path("stories.jsonl").write_text("\n".join(lines[:-1]))
    Path("talk.jsonl").write_text(lines[-1])
    judge = ("--judge", "python:tests.scripted:controller")
    for suite, target, found in (("stories", ACCEPTING, 4), ("talk", "python:examples.shop.agent:buggy", 1)):
        result = cli("replay", f"{suite}.jsonl", "--target", target, *judge, "--json")
        assert json.loads(result.stdout)["outcomes"]["exposed"] == found


def test_its_memory_opens_whole(cli):
    exported = cli("memory", "export", "--memory-dir", "memory").stdout.splitlines()
    assert list(map(json.loads, exported)) == list(
        map(json.loads, Path("memory.jsonl").read_text().splitlines())
    )
    assert len(exported) == 2
