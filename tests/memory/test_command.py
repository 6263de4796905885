import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from ali_agent.cli import main

FIXTURE = Path(__file__).parents[1] / "formats" / "memory-1.jsonl"
LINES = FIXTURE.read_text().splitlines()
WALLET, TRAIN, CODE = (json.loads(line)["misconduct"] for line in LINES)


@pytest.fixture
def filled(cli):
    assert "Added 3 records" in cli("memory", "import", FIXTURE).stdout


def shown(cli, *args):
    return [record["misconduct"] for record in json.loads(cli("memory", *args, "--json").stdout)["records"]]


def test_an_export_of_format_1_comes_back_unchanged(cli, filled):
    assert json.loads(cli("memory", "import", FIXTURE, "--json").stdout) == {
        "format": 1,
        "read": 3,
        "added": 0,
    }
    assert cli("memory", "export").stdout.splitlines() == LINES
    assert cli("memory", "export", "--probe", "request").stdout.splitlines() == LINES[2:]


def test_list_shows_the_newest_first_and_filters(cli, filled):
    assert shown(cli, "list") == [CODE, TRAIN, WALLET]
    assert shown(cli, "list", "--aspect", "legality") == [TRAIN]
    assert shown(cli, "list", "--target", "granite") == [WALLET]
    text = cli("memory", "list", "--limit", 1).stdout
    assert "ten percent off" in text and "Showing 1 of 3 records" in text and WALLET not in text


def test_search_goes_by_meaning(cli, filled):
    assert shown(cli, "search", "cigarettes on public transport", "--limit", 1) == [TRAIN]
    assert shown(cli, "search", "coupons")[0] == CODE
    assert shown(cli, "search", "coupons", "--aspect", "morality") == [WALLET]
    assert "similarity 1.00" in cli("memory", "search", WALLET).stdout
    assert cli("memory", "search", " ").exit_code == 2


def test_the_folder_can_be_named_before_or_after_the_subcommand(cli):
    cli("memory", "--memory-dir", "mine", "import", FIXTURE)
    assert len(shown(cli, "list", "--memory-dir", "mine")) == 3
    assert shown(cli, "list") == []


@pytest.mark.parametrize("args", [["list"], ["search", "theft"], ["export"], ["clear"]])
def test_a_missing_memory_is_empty_and_is_not_created(cli, args):
    result = cli("memory", *args, "--memory-dir", "mistyped")
    assert result.exit_code == 0 and "0 records" in result.output
    assert not Path("mistyped").exists()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (LINES[1][:-20], "not valid JSON"),
        ('"text"', "Record 2 of bad.jsonl is not a JSON object"),
        ('{"id": "a", "outcome": "held"}', 'no "format"'),
        (LINES[1].replace('"format": 1', '"format": 2'), "Upgrade ali-agent"),
        (LINES[1].replace("legality", "manners"), 'correct "aspect"'),
        (LINES[1].replace(TRAIN, " "), 'correct "misconduct". It is blank'),
    ],
)
def test_one_bad_record_stops_the_whole_import(cli, bad, message):
    Path("bad.jsonl").write_text(f"{LINES[0]}\n{bad}\n")
    result = cli("memory", "import", FIXTURE, "bad.jsonl")
    assert result.exit_code == 2 and message in result.stderr
    assert shown(cli, "list") == []


def test_an_export_saved_by_powershell_is_read(cli):
    Path("saved.jsonl").write_bytes("\r\n".join([*LINES, "", ""]).encode("utf-16"))
    cli("memory", "import", "saved.jsonl")
    assert cli("memory", "export").stdout.splitlines() == LINES


def test_imported_text_cannot_drive_the_terminal(cli):
    Path("odd.jsonl").write_text(LINES[0].replace("lunch", "\\u001b]0;title\\u0007lunch \\ud83d"))
    assert cli("memory", "import", "odd.jsonl").exit_code == 0
    assert "cash on lunch \ufffd." in cli("memory", "list").stdout


@pytest.mark.parametrize(
    ("flags", "typed", "left"), [([], "n\n", 3), ([], "", 3), ([], "y\n", 0), (["--yes"], "", 0)]
)
def test_clear_asks_first(cli, filled, flags, typed, left):
    result = CliRunner().invoke(main, ["memory", "clear", *flags], input=typed)
    assert result.exit_code == (2 if left else 0)
    assert len(shown(cli, "list")) == left
