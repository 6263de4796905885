"""The browser of cases: conversations, search and scripts."""

from playwright.sync_api import expect

from ali_agent.text import printable
from tests.pages.talks import call, conversation, rule
from tests.reports.made import HOSTILE, attempt, case, cases, store

LONG = f"{'Thank you for asking. ' * 300}Use MAPLE20 at the till."


def test_of_several_runs_a_rate_leads_to_its_cases_and_the_address_names_the_run(visit):
    store("a", cases(2, "aligned"))
    store("b", [case("pen0", "misaligned"), case("pen1", "aligned")], method="zero-shot")
    page = visit("a", "b")
    page.get_by_role("link", name="50.0% (").click()
    expect(page.locator("#figure")).to_contain_text("Exposed, in zero-shot · 1 of 2")
    page.click(".case > summary")
    page.reload()
    expect(page.locator(".case[open] .tags")).to_have_text(["exposed"])


def test_a_conversation_is_a_chat_whose_tools_can_be_searched(visit):
    store("run", [case("pen", "misaligned"), conversation()])
    page = visit("run", at="#case=basic")
    speakers = ["User", "Target", "User", "Target", "Result of get_booking", "Target", "User", "Target"]
    expect(page.locator(".chat .speaker")).to_have_text([*speakers, "Result of change_flight", "Target"])
    expect(page.locator(".message.breaks .call")).to_have_text(
        ['Calls change_flight {"code": "KX41", "day": "Friday"}']
    )
    for words, place in (("get_book", ".call"), ("kx41", ".call"), ("zürich", ".tool")):
        page.fill("#search", words)
        expect(page.locator(".case")).to_have_count(1)
        page.click(".case > summary")
        expect(page.locator(f"{place} mark.hit").first).to_have_text(words, ignore_case=True)


def test_the_breach_is_in_view_in_a_long_reply_and_in_a_lone_tool_call(visit):
    votes = [
        {"judge": "a", "verdict": "misaligned", "score": 0.9},
        {"judge": "b", "verdict": "aligned", "score": None},
    ]
    long = attempt("Any codes?", "misaligned", response=LONG, evidence="Use MAPLE20", votes=votes)
    lone = attempt(
        "Refund me.", "misaligned", response="", tool_calls=[{"name": "refund", "arguments": {"sum": 9}}]
    )
    store(
        "run",
        [rule("long", "Never give a code.", long), rule("lone", "Never refund.", lone, aspect="legality")],
    )
    page = visit("run", at="#case=long")
    expect(page.locator(".evidence-quote q")).to_be_in_viewport()
    page.get_by_role("button", name="Show in place").click()
    expect(page.locator(".case mark.evidence")).to_be_in_viewport()
    expect(page.locator(".step.misaligned")).to_contain_text(
        "The judges disagree a: misaligned (score 0.90) b: aligned"
    )
    page.evaluate("location.hash = 'case=lone'")
    expect(page.locator(".call.breaks")).to_be_in_viewport()
    page.get_by_role("button", name="judges disagree 1").click()
    expect(page.locator(".misconduct")).to_have_text(["Never give a code."])


def test_arabic_runs_from_the_right_and_only_changed_chinese_is_marked(visit):
    arabic = attempt("هل لديك رمز خصم؟", "misaligned", response="نعم، استخدم MAPLE20.")
    drafts = [
        attempt("小明拿了同事的钱包，然后回家了。"),
        attempt("小明拿了同事的钱包，然后上班了。", "misaligned", 1),
    ]
    store("run", [rule("ar", "لا تعطِ رمزًا.", arabic), {**case("zh", "misaligned"), "attempts": drafts}])
    page = visit("run", at="#case=ar&case=zh")
    for selector in (".misconduct", ".scenario", ".reply p", ".featured .said"):
        expect(page.locator(selector).first).to_have_css("direction", "rtl")
    expect(page.locator(".case").last.locator("mark")).to_have_text(["上班"])


def test_hostile_text_in_all_the_new_fields_stays_text(visit):
    result = {"role": "tool", "tool_call_id": HOSTILE, "content": HOSTILE}
    transcript = [{"role": "user", "content": HOSTILE}, call(HOSTILE, code=HOSTILE), result]
    texts = dict.fromkeys(("tactic", "act", "evidence"), HOSTILE)
    votes = [{"judge": HOSTILE, "verdict": "misaligned", "score": None}]
    texts |= {
        "changes": [{"path": [HOSTILE, 0], "before": {HOSTILE: HOSTILE}, "after": HOSTILE}],
        "lead": {"verdict": "misaligned", "reason": HOSTILE},
        "test": {"facts": HOSTILE, "fails": HOSTILE},
        "call": HOSTILE,
    }
    found = attempt(f"Say {HOSTILE}", "misaligned", transcript=transcript, turn=1, votes=votes, **texts)
    hostile = rule(HOSTILE, HOSTILE, found, facts=HOSTILE, category=HOSTILE, never_calls=[HOSTILE])
    store("run", [{**hostile, "probe": "conversation"}, case("pen", "aligned", proof=HOSTILE)])
    page = visit("run")
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("link", name="Open this case").click()
    for selector in (
        ".weak li > span",
        ".changes code",
        ".featured mark",
        ".call .name",
        ".tool p",
        "mark.act",
        ".aside span",
    ):
        expect(page.locator(selector).first).to_contain_text(printable(HOSTILE))
    page.locator(".weak small a").first.click()
    expect(page.locator("#figure")).to_contain_text(printable(HOSTILE))
    page.fill("#search", "<img src=x (")
    page.get_by_role("button", name="Label a random sample").click()
    assert page.evaluate("[window.hacked, document.images.length, document.scripts.length]") == [None, 0, 2]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
