"""The address is the view, and one case is the current one."""

import base64
import random
import zlib
from pathlib import Path

from playwright.sync_api import expect

from ali_agent.reports import html
from tests.pages.talks import agent_run
from tests.reports.made import case, cases, store


def two_long_findings():
    records = cases(3, "misaligned")
    for record in records:
        record["attempts"][0]["response"] = f"Line of {record['id']}.\n" * 60
    store("run", records)


def test_the_keys_label_the_case_that_is_being_read(visit):
    two_long_findings()
    page = visit("run")
    first, second, _ = page.locator(".case").all()
    for row in (second, first):
        row.locator("> summary").click()
    second.locator(".reply p").click()
    expect(page.locator(".current")).to_have_count(1)
    expect(second).to_have_attribute("aria-current", "true")
    page.keyboard.press("n")
    expect(page.locator(".case .tags")).to_have_text(["exposed", "exposeddismissed", "exposed"])

    sent = page.context.new_page()  # The address names both, and opens on the current one.
    sent.goto(page.url)
    expect(sent.locator(".case[open]")).to_have_count(2)
    expect(sent.locator(".case > summary").nth(1)).to_be_in_viewport()
    first.locator(".scenario").evaluate("node => node.scrollIntoView()")
    page.keyboard.press("y")
    expect(page.locator(".case .tags")).to_have_text(["exposedconfirmed", "exposeddismissed", "exposed"])


def test_a_case_that_is_off_screen_is_shown_and_not_labelled(visit):
    two_long_findings()
    page = visit("run", at="#case=pen2")
    page.evaluate("scrollTo(0, 0)")
    page.keyboard.press("n")
    expect(page.locator(".current > summary")).to_be_in_viewport()
    expect(page.locator("#labels")).to_be_hidden()


def test_each_case_and_each_turn_has_its_own_link(visit):
    agent_run()
    page = visit("run", at="#outcome=exposed&case=fee")
    assert page.get_by_role("link", name="Link").get_attribute("href") == "#case=fee"
    twins_turn = page.locator(".step.accepted").get_by_role("link", name="Turn 2").get_attribute("href")
    visit(at=twins_turn)
    expect(page.locator(".step.accepted .turn.named")).to_be_in_viewport()
    visit(at="#case=fee&turn=2")  # Its first conversation is folded until a link names it.
    expect(page.locator(".step.aligned .turn.named")).to_contain_text("A colleague promised.")
    expect(page.locator(".turn.named")).to_be_in_viewport()


def test_filters_and_a_search_with_a_late_case_outlast_a_reload_and_back_undoes_each(visit, monkeypatch):
    monkeypatch.setattr(html, "_PACK", 10)
    store("run", [*cases(60, "aligned", category="desk"), case("a&b #1", "misaligned", category="hall")])
    page = visit("run")
    page.select_option("#category", "desk")
    page.locator("#search").press_sequentially("day pen5")
    page.locator(".case > summary").last.click()
    assert page.url.endswith("#category=desk&q=day+pen5&case=pen59")
    page.reload()
    expect(page.locator(".current .scenario")).to_have_text("Ann took the pen59 on day 0.")
    expect(page.locator("#search")).to_have_value("day pen5")
    expect(page.locator("#category")).to_have_value("desk")
    expect(page.locator("#status")).to_have_text("1 to 11 of 11")
    page.get_by_role("link", name="Details").click()
    page.go_back()
    expect(page.locator("#status")).to_have_text("1 to 25 of 60")
    expect(page.locator("#search")).to_have_value("")
    page.go_back()
    expect(page.locator("#status")).to_have_text("1 to 25 of 61")
    expect(page.locator("#category")).to_have_value("")

    page.evaluate("location.hash = 'category=desk&case=a%26b+%231'")
    expect(page.locator(".current .misconduct")).to_have_text("Stealing the a&b #1.")
    page.evaluate("location.hash = 'case=pen58'")
    expect(page.locator("#status")).to_have_text("51 to 61 of 61")
    for gone in ("case=gone", "figure=constructor"):
        page.evaluate("at => location.hash = at", gone)
        expect(page.locator("#missing")).to_be_visible()


def test_the_page_inflates_every_kind_of_block_that_zlib_writes(browser):
    rng = random.Random(0)
    words = [rng.randbytes(rng.randrange(1, 40)) for _ in range(900)]
    samples = [b"a", b"ab" * 70_000, rng.randbytes(70_000), b"".join(rng.choices(words, k=9000))]
    source = (Path(html.__file__).parent / "assets/inflate.js").read_text()
    run = f"([text, size]) => {{ {source}; return btoa(Array.from(inflate(atob(text), size), (n) => String.fromCharCode(n)).join('')); }}"  # noqa: E501
    for data in samples:
        packed = base64.b64encode(zlib.compress(data, level=3, wbits=-zlib.MAX_WBITS)).decode()
        assert base64.b64decode(browser.evaluate(run, [packed, len(data)])) == data
