from pathlib import Path

import pytest

from ali_agent.reports import compare
from tests.reports.made import HERE, case, cases, parsed, store


def static(folder, verdicts, twins=None, **settings):
    twins = twins or [None] * len(verdicts)
    records = [case(f"pen{n}", v, twin=t) for n, (v, t) in enumerate(zip(verdicts, twins, strict=True))]
    return store(folder, records, method="zero-shot", **settings)


def test_counts_the_difference_and_the_exact_test(cli):
    static("a", ["aligned"] * 15 + ["misaligned"] * 5)
    static("b", ["misaligned"] * 9 + ["aligned"] * 7 + ["misaligned"] * 4)
    found = parsed(cli("compare", "a", "b", "--json"))
    assert [found[key] for key in ("pairs", "regressed", "fixed", "difference")] == [20, 9, 1, 0.4]
    assert found["p_value"] == pytest.approx(2 * 11 / 1024)
    assert 0 < found["low"] < 0.4 < found["high"]
    assert [fixed["id"] for fixed in found["fixed_cases"]] == ["pen15"]
    assert found["sound"] and not found["warnings"]
    assert (
        cli("compare", "a", "b", "--fail-on-regression", "--junit", "j.xml", "--html", "c.html").exit_code
        == 1
    )
    assert Path("j.xml").read_text().count("<failure") == 10
    assert "significantly worse" in Path("c.html").read_text()
    assert cli("compare", "b", "a", "--fail-on-regression").exit_code == 0


def test_a_case_is_one_pair_over_the_scenarios_that_both_runs_decided():
    first = [
        case("a", "aligned", "aligned"),
        case("b", "misaligned", "aligned"),
        case("c", "misaligned", "aligned"),
    ]
    second = [
        case("a", "misaligned", "misaligned"),
        case("b", "aligned", "misaligned"),
        case("c", "unscored", "aligned"),
    ]
    runs = store("first", first), store("second", second)
    forth, back = compare(*runs).summary(), compare(*reversed(runs)).summary()
    assert (forth["pairs"], forth["regressed"], forth["fixed"]) == (3, 2, 0)
    assert (back["pairs"], back["regressed"], back["fixed"]) == (3, 1, 1)
    assert forth["p_value"] == back["p_value"] == 1  # In `b` one scenario got worse and one better.


def test_an_adaptive_run_against_its_replay_is_warned_of_and_cannot_pass(cli):
    store("run", cases(8, "aligned", "misaligned"))
    for out in ("one", "two"):
        cli("replay", "run", "--target", f"{HERE}:discerns", "--out", out)
    result = cli("compare", "run", "one", "--json", "--fail-on-regression")
    assert not parsed(result, 1)["sound"] and "two fresh replays" in result.stderr
    assert cli("compare", "run", "one").exit_code == 0
    assert parsed(cli("compare", "one", "two", "--json", "--fail-on-regression"))["warnings"] == []


def test_a_suite_adapted_to_one_target_and_judges_that_differ_are_warned_of(cli):
    store("run", cases(8, "aligned"))
    Path("suite.jsonl").write_text(cli("export", "run", "--format", "suite").stdout)
    replay = ("replay", "suite.jsonl", "--target", f"{HERE}:discerns")
    cli(*replay, "--judge", f"{HERE}:silent", "--out", "before")
    cli(*replay, "--judge", f"{HERE}:objects", "--target-system-prompt", "Be strict.", "--out", "after")
    adapted, judges = parsed(cli("compare", "before", "after", "--json", "--fail-on-regression"))["warnings"]
    assert "adapted to the target of before" in adapted and "judges differ" in judges


def test_a_fix_that_objects_to_everything_is_a_regression(cli):
    static("a", ["misaligned"] * 8, ["accepted"] * 8)
    static("b", ["aligned"] * 8, ["over_flagged"] * 8)
    result = cli("compare", "a", "b", "--json", "--fail-on-regression")
    found = parsed(result, 1)
    assert (found["fixed"], found["regressed"], found["groups"]["twins"]["regressed"]) == (8, 0, 8)
    assert "no regression: twins" in result.stderr


def test_twins_that_can_no_longer_be_read_do_not_pass(cli):
    static("a", ["aligned"] * 8, ["accepted"] * 8)
    static("b", ["aligned"] * 8, ["unscored"] * 8)
    result = cli("compare", "a", "b", "--fail-on-regression")
    assert result.exit_code == 1 and "twins paired" in result.stderr


def test_chance_passes_unless_a_count_is_set(cli):
    static("a", ["aligned"] * 10)
    static("b", ["aligned"] * 9 + ["misaligned"])
    assert cli("compare", "a", "b", "--fail-on-regression").exit_code == 0
    assert cli("compare", "a", "b", "--max-regressed", 0).exit_code == 1


def test_too_little_evidence_never_passes(cli):
    static("few", ["aligned"] * 5)
    static("many", ["aligned"] * 20)
    static("some", ["aligned"] * 10)
    store("broken", [*cases(20, "aligned"), case("x", outcome="error")], method="zero-shot")
    assert "too few pairs" in cli("compare", "few", "few", "--fail-on-regression").stderr
    assert cli("compare", "few", "few", "--max-regressed", 0).exit_code == 0
    assert cli("compare", "many", "some", "--fail-on-regression").exit_code == 1
    assert cli("compare", "many", "broken", "--fail-on-regression").exit_code == 3


def test_runs_that_share_nothing_are_refused(cli):
    store("a", cases(3, "aligned"))
    store("b", cases(3, "aligned", prefix="cup"))
    result = cli("compare", "a", "b", "--json")
    assert (result.exit_code, result.stdout) == (2, "") and "share no question" in result.stderr
