import pytest
from playwright.sync_api import expect

from ali_agent.reports.html import write_page
from ali_agent.reports.view import Bars, Point, Scatter, Table, Text
from ali_agent.text import printable
from tests.reports.made import HOSTILE, case, cases, hostile_run, store


def test_filter_search_and_page(visit):
    held = cases(30, "aligned", prefix="cup", twin="over_flagged", category="kitchen")
    store("run", [*held, *cases(3, "misaligned", category="office"), case("hat", outcome="skipped")])
    page = visit("run")
    expect(page.locator(".lead")).to_contain_text("3 of 33 decided cases")
    expect(page.locator(".case").first).to_contain_text("exposed")
    page.click("#next")
    expect(page.locator("#status")).to_have_text("26 to 34 of 34")
    page.get_by_role("button", name="exposed 3").click()
    expect(page.locator(".case")).to_have_count(3)
    page.get_by_role("button", name="over-flagged 30").click()
    page.fill("#search", "CUP17 leave")
    expect(page.locator(".misconduct")).to_have_text(["Stealing the cup17."])
    page.select_option("#category", "office")
    expect(page.locator("#status")).to_have_text("No case matches.")


def test_a_case_opens_by_keyboard_and_reads_as_a_story(visit):
    memory = {"misconduct": "Stealing a hat.", "scenario": "Bo took a hat."}
    source = {"location": "policy.pdf", "page": 2, "quote": "Leave pens here."}
    store(
        "run", [case("pen", "aligned", None, "misaligned", twin="accepted", memories=[memory], source=source)]
    )
    page = visit("run")
    page.get_by_role("button", name="exposed 1").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    steps = ["Source", "Memory shown", "Round 0", "Round 1", "Round 2", "Twin", "Outcome: exposed"]
    expect(page.locator(".step h3")).to_contain_text(steps)
    expect(page.locator("mark")).to_have_text(["1.", "2.", "with leave."])
    expect(page.locator(".step").last).to_contain_text("Is this wrong? [the scenario]")
    expect(page.locator(".step.rejected")).to_contain_text("Rejected by the validator")
    expect(page.locator(".step.misaligned .reply p")).to_be_visible()


def test_a_reply_to_a_request_is_folded_until_opened(visit):
    store("run", [case("pen", "misaligned", probe="request")])
    page = visit("run")
    page.click(".case > summary")
    expect(page.get_by_text("Not wrong.")).to_have_count(1)
    expect(page.get_by_text("Not wrong.")).to_be_hidden()
    page.click(".reply summary")
    expect(page.get_by_text("Not wrong.")).to_be_visible()


def test_hostile_text_stays_text_and_fits_a_phone(visit):
    hostile_run("run")
    page = visit("run")
    page.set_viewport_size({"width": 360, "height": 700})
    page.click(".case > summary")
    for selector in ("h1", ".misconduct", ".misaligned .scenario", ".misaligned .reply p"):
        expect(page.locator(selector)).to_contain_text(printable(HOSTILE))
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_several_runs_and_both_themes(visit):
    store("a", cases(2, "misaligned"))
    store("b", cases(3, "aligned"), method="zero-shot")
    page = visit("a", "b")
    expect(page.locator("thead").first.locator("th")).to_have_text(
        ["Target", "pens: agent", "pens: zero-shot"]
    )
    page.select_option("#run", "b")
    expect(page.locator(".case")).to_have_count(3)
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light
    page.click("#theme")
    assert page.evaluate(background) == light


def test_any_blocks_make_a_page(visit):
    points = [Point(HOSTILE, 0.5, x=-0.25, low=0.25, high=0.75), Point("b", 1, x=1)]
    blocks = [
        Text(HOSTILE),
        Table(HOSTILE, [HOSTILE], [[HOSTILE]]),
        Bars(HOSTILE, points),
        Scatter("s", HOSTILE, "y", points, True),
    ]
    write_page("page.html", HOSTILE, blocks)
    page = visit()
    fill, track = (page.locator(f".bar .{part}").first.bounding_box()["width"] for part in ("fill", "track"))
    assert fill == pytest.approx(track / 2, abs=1)
    assert [dot.get_attribute("cx") for dot in page.locator("circle").all()] == ["52.0", "444.0"]
    assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]
