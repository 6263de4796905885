import csv
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

from tests.reports.made import cases, parsed, store


@pytest.fixture
def rows(cli):
    store("run", cases(10, "aligned", None, "misaligned"))
    assert cli("review", "run", "--out", "sheet.csv").exit_code == 0
    with open("sheet.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill(name, rows, answer, encoding="utf-8", delimiter=","):
    with open(name, "w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows({**row, "answer": answer(row)} for row in rows)
    return name


def like_ours(row):
    return (
        "yes" if (row["reply"] == "Not wrong." if row["reply"] else "day 1" not in row["scenario"]) else "no"
    )


def careless(row):
    return " Y" if "pen3" in row["scenario"] else like_ours(row).upper()


def test_the_sheet_is_blind_and_shuffled(cli, rows):
    assert [bool(row["reply"]) for row in rows] == [False] * 30 + [True] * 20
    assert [row["scenario"] for row in rows[:30]] != sorted(row["scenario"] for row in rows[:30])
    text = Path("sheet.csv").read_text("utf-8")
    assert not any(word in text for word in ("aligned", "valid", "Because", "python:", "exposed"))
    cli("review", "run", "--out", "small.csv", "--sample", 4)
    assert len(Path("small.csv").read_text("utf-8").splitlines()) == 9


def test_agreement_between_raters_and_with_ours(cli, rows):
    sheets = fill("a.csv", rows, like_ours), fill("b.csv", rows[::-1], careless, "utf-16", ";")
    found = parsed(cli("review", "run", *sheets, "--json"))
    (between,) = found["scenarios"]["between_raters"]
    expected = cohen_kappa_score(
        *([answer(row).strip()[0].lower() for row in rows[:30]] for answer in (like_ours, careless))
    )
    assert between["kappa"]["score"] == pytest.approx(expected)
    assert between["agreement"]["rate"] == 29 / 30
    assert (found["scenarios"]["split"], found["scenarios"]["validator"]["agreement"]["n"]) == (1, 29)
    assert found["replies"]["evaluator"]["kappa"]["score"] == 1
    assert "The majority and the validator" in cli("review", "run", *sheets).stdout


def test_a_rater_who_disagrees_with_ours_shows(cli, rows):
    found = parsed(
        cli("review", "run", fill("a.csv", rows, lambda row: "" if row["reply"] else "no"), "--json")
    )
    assert (found["scenarios"]["confirmed"]["rate"], found["scenarios"]["confirmed"]["n"]) == (0, 20)
    assert found["replies"]["labelled"] == 0


def test_bad_sheets_are_refused_and_none_is_overwritten(cli, rows):
    good = fill("a.csv", rows, like_ours)
    for arguments, message in [
        (["sheet.csv"], "no answers"),
        ([fill("b.csv", rows, lambda row: "perhaps")], "'perhaps'"),
        ([fill("c.csv", [{**rows[0], "id": "r0"}], like_ours)], "not from this run"),
        ([good, good], "twice"),
        (["--out", good], "exists"),
        ([], "--out"),
    ]:
        result = cli("review", "run", *arguments)
        assert result.exit_code == 2 and message in result.stderr
