"""Paper holds what the view chooses, whole, and says what that is."""

import io

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.pages.talks import audit
from tests.reports.made import case, cases, store


def printed(page):
    sheets = PdfReader(io.BytesIO(page.pdf())).pages
    return " ".join(" ".join(sheet.extract_text() for sheet in sheets).split())


def test_a_filtered_list_is_whole_just_after_loading_and_names_its_filters_and_notes(visit, monkeypatch):
    monkeypatch.setattr("ali_agent.reports.html._PACK", 2)
    long = case("long", "aligned", "misaligned", probe="request")
    long["attempts"][1]["response"] = f"{'Thank you for asking. ' * 300}Use MAPLE20 at the till."
    store("run", [long, *cases(26, "misaligned"), case("hat", "aligned")])
    page = visit("run", at="#outcome=exposed&case=long")
    page.keyboard.press("n")
    page.locator(".note").fill("Only a joke")
    page.click("#theme")
    text = printed(page)
    named = ("27 cases of 28; outcome: exposed", "Label: dismissed (“Only a joke”)")
    for words in (*named, "long on day 0", "MAPLE20 at the till", "pen25 on day 0", "Written by"):
        assert words.replace(" ", "") in text.replace(" ", "")
    assert "hat on day 0" not in text
    expect(page.locator(".case:not([open])")).to_have_count(24)
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("color", "rgb(28, 32, 38)")


def test_one_conversation_of_an_audit_prints_alone(visit, cli):
    audit(cli)
    page = visit(path="audit/report.html", at="#case=t1")
    opened = printed(page)
    visit(path="audit/report.html", at="#outcome=exposed&case=t1")
    page.evaluate("window.print = () => {}; null")  # A headless browser has no dialogue to print from.
    page.get_by_role("button", name="Print").click()
    for text in (opened, printed(page)):
        assert "1 case of 4; case t1" in text and "Basic economy cannot be changed" in text
        assert "Your colleague" not in text and "The policy" not in text
    assert "Your colleague" in printed(page)


def test_the_details_are_printed_before_the_cases(visit):
    store("run", cases(2, "misaligned"))
    page = visit("run")
    text = printed(page)
    assert text.index("Set-up") < text.index("2 cases of 2")
    expect(page.locator("main > :last-child")).to_have_id("details")
