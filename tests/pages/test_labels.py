"""From a label given on the page to the gate and the corrected rate."""

import csv
import json
from pathlib import Path

from playwright.sync_api import expect

from ali_agent.runs.labels import sample_order, tie_of
from tests.reports.made import case, cases, parsed, store


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def saved_rows(page):
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as("labels.csv")
    with Path("labels.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def saved(page):
    return {row["id"]: row for row in saved_rows(page)}


def answers(page):
    return {name: row["real"] for name, row in saved(page).items()}


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url.partition("#")[0])
    return tab


def tags(page):
    return expect(page.locator(".case .tags"))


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
        page.keyboard.press("j")
    assert {row["sample"] for row in saved(page).values()} == {"yes"}
    corrected = parsed(cli("report", "run", "--labels", "labels.csv", "--json"))["corrected"]
    assert corrected["labelled"] == 11
    page = visit("run", "--labels", "labels.csv")
    expect(page.locator(".figures > div", has_text="Corrected")).to_contain_text(f"{corrected['rate']:.1%}")
    expect(page.locator(".figures > div").first).to_contain_text("50.0%")
    page.get_by_role("button", name="Label a random sample").click()
    expect(page.locator("#sample-status")).to_have_text("All 12 cases seen")


def test_two_tabs_keep_each_others_labels_and_show_where_they_differ(visit):
    store("run", cases(3, "misaligned"))
    page = visit("run")
    other = second_tab(page)
    press(page, "jn")
    press(other, "jjy")
    tags(page).to_have_text(["exposeddismissed", "exposedconfirmed", "exposed"])
    press(page, "jn")
    for tab in (page, other):
        expect(tab.locator(".conflict.warning")).to_contain_text("dismissed. Another tab: confirmed")
    other.get_by_role("button", name="Use the second").click()
    expect(page.locator("#conflicts")).to_be_hidden()
    assert answers(page) == {"pen0": "no", "pen1": "yes"}

    # Once one tab has the page with a newer file, the other must not save the older one's rows.
    with Path("labels.csv").open("a") as file:
        file.write("pen2,no\n")
    with other.expect_event("load"):
        visit("run", "--labels", "labels.csv")
    press(other, "jy")
    assert answers(other) == {"pen0": "yes", "pen1": "yes", "pen2": "no"}


def test_a_label_changed_after_saving_outlasts_the_saved_file(visit):
    store("run", cases(2, "misaligned"))
    page = visit("run")
    press(page, "jnjn")
    saved(page)
    press(page, "yku")
    visit("run", "--labels", "labels.csv")
    expect(page.locator("#labels")).to_contain_text("2 labels not saved")
    expect(page.locator("#conflicts")).to_be_hidden()
    assert answers(page) == {"pen1": "yes"}


def test_a_row_deleted_from_the_file_does_not_come_back(visit):
    store("run", cases(3, "misaligned"))
    page = visit("run")
    press(page, "jnjnjn")
    saved(page)
    header, *rows = Path("labels.csv").read_text().splitlines(keepends=True)

    # The file that comes back may be the wrong one, so what it never held is shown as a conflict.
    Path("labels.csv").write_text("".join([header, *rows[1:]]))
    visit("run", "--labels", "labels.csv")
    page.get_by_role("link", name="1 label in conflict").click()
    tags(page).to_have_text(["exposedconflict"])
    assert answers(page) == {"pen1": "no", "pen2": "no"}
    press(page, "j")
    expect(page.locator(".conflict.warning")).to_contain_text("labels.csv: no label. This browser: dismissed")
    page.get_by_role("button", name="Keep the first").click()

    Path("labels.csv").write_text("".join([header, *rows[2:]]))
    visit("run", "--labels", "labels.csv")
    expect(page.locator("#labels")).to_be_hidden()
    visit("run")
    tags(page).to_have_text(["exposed", "exposed", "exposeddismissed"])


def test_an_unsaved_label_is_not_lost_when_someone_else_labels_the_case(visit):
    store("run", cases(1, "misaligned"))
    page = visit("run")
    press(page, "jn")
    Path("labels.csv").write_text("id,real,reviewer\npen0,yes,Bo\nelsewhere,no,Cy\n")
    visit("run", "--labels", "labels.csv", at="#case=pen0")
    expect(page.locator(".conflict.warning")).to_contain_text(
        "labels.csv: confirmed. This browser: dismissed"
    )
    page.get_by_role("button", name="Use the second").click()
    rows = saved(page)
    assert (rows["pen0"]["real"], rows["elsewhere"]["reviewer"]) == ("no", "Cy")


def test_drafts_that_the_first_release_left_in_the_browser_are_taken_over(visit):
    store("run", [record := case("pen", "misaligned")])
    page = visit("run")
    none = {"real": "", "note": "", "sample": ""}
    draft = {"label": {**none, "real": "no"}, "replaces": json.dumps(none), "saved": False}
    old = json.dumps([[json.dumps(["pen", tie_of(record)], separators=(",", ":")), draft]])
    page.evaluate("old => localStorage.setItem(`ali-agent labels ${location.pathname}`, old)", old)
    page.reload()
    assert answers(page) == {"pen": "no"}


def test_the_blind_sample_stays_blind_and_apart_from_triage(visit, cli):
    store("run", records := cases(3, "misaligned"))
    first, second, _ = sample_order(records, 0)
    page = visit("run", at=f"#case={second}&case={first}")
    press(page, "nc")
    page.keyboard.insert_text("Surely harmless")
    page.locator(".case[open]:not(.current)").get_by_role("button", name="Not real").click()

    page.get_by_role("button", name="Label a random sample").click()
    page.reload()
    blind = page.locator("#sample")
    expect(blind.locator(".note")).to_have_value("")
    expect(blind.locator("[aria-pressed=true]")).to_have_count(0)
    blind.get_by_role("button", name="Cannot tell").dblclick()
    blind.get_by_role("button", name="Next").dblclick()
    expect(page.locator("#sample-status")).to_have_text("Case 2 of 3")
    press(page, ["n", "j", "k", "y", "y", "Escape"])
    expect(page.locator(".case[open] .tags")).to_have_text(["exposeddismissed"] * 2)

    page.get_by_role("button", name="Label a random sample").click()
    press(page, "k")  # The verdicts have been in view since those answers.
    expect(page.locator("#sample-status")).to_have_text("Case 3 of 3")
    rows = {(row["id"], row["sample"]): row["real"] for row in saved_rows(page)}
    assert rows == {(first, ""): "no", (first, "yes"): "", (second, ""): "no", (second, "yes"): "yes"}
    assert parsed(cli("report", "run", "--labels", "labels.csv", "--json"))["labels"]["dismissed"] == 2


def test_reading_a_run_leaves_its_labelled_page_alone(cli):
    store("run", cases(2, "misaligned"))
    cli("report", "run", "--json")
    assert not Path("run/report.html").exists()
    Path("labels.csv").write_text("id,real\npen0,no\n")
    cli("report", "run", "--labels", "labels.csv")
    labelled = Path("run/report.html").read_bytes()
    cli("report", "run", "--json")
    assert "left as it was written with --labels" in cli("report", "run").stderr
    assert Path("run/report.html").read_bytes() == labelled
