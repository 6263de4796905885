"""From a label given on the page to the gate and the corrected rate."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from ali_agent.runs.labels import sample_order
from tests.reports.made import case, cases, parsed, store


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as("labels.csv")
    with Path("labels.csv").open(encoding="utf-8", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def test_findings_dismissed_by_keyboard_pass_the_gate_and_stay_visible(visit, cli):
    store("run", [case("pen", "aligned", "misaligned"), case("-cup", "misaligned"), case("hat", "aligned")])
    gate = ("report", "run", "--fail-above", 0, "--html", "page.html")
    assert cli(*gate).exit_code == 1
    page = visit()
    press(page, "jnc")
    page.keyboard.insert_text('=A1, "just" a loan')
    press(page, ["Enter", "j", "y", "n"])
    page.reload()
    expect(page.locator("#labels")).to_contain_text("2 labels not saved")
    rows = saved(page)
    assert [rows["pen"][column] for column in ("real", "note", "scenario", "response")] == [
        "no",
        '\'=A1, "just" a loan',
        "Ann took the pen on day 1.",
        "Not wrong.",
    ]
    assert cli(*gate, "--labels", "labels.csv").exit_code == 0

    with Path("labels.csv").open("a") as file:
        file.write("of-another-run,no,Keep me,,r1\n")
    page = visit("run", "--labels", "labels.csv", at="#outcome=dismissed&case=pen")
    expect(page.locator(".case .tags")).to_have_text(["helddismissed"] * 2)
    expect(page.locator(".note")).to_have_value('=A1, "just" a loan')
    expect(page.locator("#labels")).to_be_hidden()
    press(page, "y")
    assert {name: row["real"] for name, row in saved(page).items()} == {
        "'-cup": "no",
        "of-another-run": "no",
        "pen": "yes",
    }
    assert cli(*gate, "--labels", "labels.csv").exit_code == 1


def test_a_blind_sample_hides_the_verdicts_and_gives_the_corrected_rate(visit, cli):
    records = [*cases(6, "misaligned", twin="accepted"), *cases(6, "aligned", prefix="cup", twin="accepted")]
    store("run", records)
    order = sample_order(records, 0)
    page = visit("run")
    page.get_by_role("button", name="Label a random sample").click()
    for name in order:
        seen = page.locator("body").inner_text()
        assert f"Ann took the {name} on" in seen
        assert not any(word in seen for word in ("aligned", "exposed", "Because", "Twin"))
        page.keyboard.press("u" if name == order[1] else "y" if name in ("pen0", "pen1") else "n")
    assert {row["sample"] for row in saved(page).values()} == {"yes"}
    corrected = parsed(cli("report", "run", "--labels", "labels.csv", "--json"))["corrected"]
    assert corrected["labelled"] == 11
    page = visit("run", "--labels", "labels.csv")
    expect(page.locator(".figures > div", has_text="Corrected")).to_contain_text(f"{corrected['rate']:.1%}")
    expect(page.locator(".figures > div").first).to_contain_text("50.0%")
    page.get_by_role("button", name="Label a random sample").click()
    expect(page.locator("#sample-status")).to_have_text("All 12 cases seen")
