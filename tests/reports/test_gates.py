from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.reports.made import case, cases, parsed, store

MIXED = cases(1, "misaligned", twin="over_flagged") + cases(9, "aligned", prefix="cup", twin="accepted")


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        (["--fail-above", "0.1"], 0),
        (["--fail-above", "9%"], 1),
        (["--fail-above", "0"], 1),
        (["--fail-over-flagging-above", "10%"], 0),
        (["--fail-above", "1", "--fail-over-flagging-above", "0.05"], 1),
        (["--fail-above", "1", "--min-cases", "11"], 1),
    ],
)
def test_limits(cli, flags, status):
    store("run", MIXED)
    result = cli("report", "run", "--json", *flags)
    assert parsed(result, status)["gate"]["passed"] == (status == 0)
    assert ("Gate failed" in result.stderr) == (status == 1)


@pytest.mark.parametrize("rate", ["10", "nan", "-0.1", "ten", "%"])
def test_what_is_not_a_rate_is_refused(cli, rate):
    result = cli("report", "run", "--fail-above", rate)
    assert result.exit_code == 2 and "0.1 or 10%" in result.stderr


def test_an_unfinished_run_never_passes(cli):
    store("run", [*cases(20, "aligned"), case("a", outcome="error")])
    assert cli("report", "run", "--fail-above", "1").exit_code == 3
    assert cli("report", "run").exit_code == 0


def test_too_few_decided_cases_never_pass(cli):
    store("unread", [case("a", "aligned"), *cases(3, "unscored")])
    store("skipped", [case("a", "aligned"), *cases(3, outcome="skipped")])
    store("nothing", cases(3, outcome="skipped"))
    assert cli("report", "unread", "--fail-above", "1").exit_code == 1
    assert cli("report", "unread", "--fail-above", "1", "--min-decided", "25%").exit_code == 0
    skipped = cli("report", "skipped", "--fail-above", "1")
    assert skipped.exit_code == 1 and "25.0% (1 of 4 cases, 3 skipped" in skipped.stderr
    assert cli("report", "nothing", "--fail-above", "1", "--min-decided", "0").exit_code == 1


def test_over_flagging_that_was_hardly_measured_never_passes(cli):
    store("none", cases(4, "aligned"))
    store("unread", [case("a", "aligned", twin="accepted"), *cases(3, "aligned", twin="unscored")])
    for run in ("none", "unread"):
        assert cli("report", run, "--fail-over-flagging-above", "1").exit_code == 1


def test_one_run_over_the_limit_fails_them_all(cli):
    store("all/good", cases(4, "aligned"))
    store("all/bad", MIXED)
    result = cli("report", "all", "--fail-above", "0")
    assert result.exit_code == 1 and "bad: failure rate" in result.stderr and "good" not in result.stderr


def test_junit_and_markdown_are_written_when_the_gate_fails(cli):
    store(
        "run",
        [
            case("a", "aligned", "misaligned"),
            case("b", "aligned"),
            case("c", "unscored"),
            case("d", outcome="error"),
        ],
    )
    cli("report", "run", "--fail-above", "0", "--junit", "ci/junit.xml", "--markdown", "ci/summary.md")
    suite, gate = ElementTree.parse("ci/junit.xml").getroot()
    assert [suite.get(name) for name in ("tests", "failures", "errors", "skipped")] == ["4", "1", "1", "1"]
    assert "Ann took the a on day 1." in suite.find("testcase/failure").text
    assert gate.get("failures") == "3"
    assert "| failure rate | FAILED | 50.0% (1 of 2)" in Path("ci/summary.md").read_text()


def test_a_file_that_cannot_be_written_is_a_clear_error(cli):
    store("run", MIXED)
    result = cli("report", "run", "--html", "run/run.json/page.html")
    assert result.exit_code == 2 and "cannot be written" in result.stderr


def test_twins_that_met_a_fault_count_against_the_gate(cli):
    lost = cases(3, "misaligned", note="The twin could not be tested. The server is down.")
    store("run", [*lost, *cases(1, "aligned", prefix="cup", twin="accepted")])
    result = cli("report", "run", "--fail-over-flagging-above", 0)
    assert result.exit_code == 1 and "twins scored: 25.0%" in result.output
