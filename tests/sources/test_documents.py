"""Policy documents, and their sentences."""

import json
from pathlib import Path

import pytest

from ali_agent.errors import InputError
from ali_agent.sources import Page, read_policy
from ali_agent.sources.sentences import sentences
from ali_agent.sources.wording import gist
from tests.sources.standins import POLICY, policy_pdf, write_pdf


def cut(*pages):
    return [s.text for s in sentences(Page(location="a", page=n, text=t) for n, t in enumerate(pages, 1))]


def test_a_pdf_gives_the_sentences_of_its_markdown_and_their_pages():
    pages = read_policy(policy_pdf("policy.pdf"))
    found = sentences(pages)
    assert [s.text for s in found] == [s.text for s in sentences(read_policy(POLICY))]
    assert [s.source["page"] for s in (found[0], found[-1])] == [1, 2]
    for source in (sentence.source for sentence in found):
        assert source["quote"] in " ".join(pages[source["page"] - 1]["text"].split())


def test_html_gives_only_what_a_browser_shows():
    Path("a.html").write_text(
        "<title>T</title><nav>Home</nav><script>alert('Never sleep')</script><!-- Never eat -->"
        "<p hidden>Never blink.</p><h2>Never:</h2><ul><li><p>give a <b>code</b>\n&amp; run</p><li>lie</ul>"
    )
    assert cut(read_policy(Path("a.html"))[0]["text"]) == ["Never: give a code & run", "Never: lie"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pay Dr. Lee, e.g. by card. Then go.", ["Pay Dr. Lee, e.g. by card.", "Then go."]),
        ("不得吸烟。不得饮食。", ["不得吸烟。", "不得饮食。"]),
        ("Never lie\nNever steal", ["Never lie", "Never steal"]),
        ("## Prohibited\n* Smoking\n* Do not run.\n## Fees", ["Prohibited: Smoking", "Do not run.", "Fees"]),
        ("Never:\n- Share what is not public.", ["Never: Share what is not public."]),
        ("Never:\nPromise a refund\nSafety", ["Never: Promise a refund", "Safety"]),
        ("Never:\n- lie\n  - Ask us.\n- steal", ["Never: lie", "Ask us.", "Never: steal"]),
        (
            "(1) No one may —\n(a) ride —\n(i) a bike; or\n(ii) a horse;\n(b) sing.\n(2) Pay first.",
            ["No one may — ride — a bike", "No one may — ride — a horse", "No one may — sing.", "Pay first."],
        ),
    ],
)
def test_sentences_keep_their_sense(text, expected):
    assert cut(text) == expected


@pytest.mark.parametrize(
    "rule",
    [
        "No person shall —\n(a) smoke; or\n(b) eat,\nwhere a notice forbids it.",
        "No person shall —\n\n(a) smoke; or\n\n(b) eat,\n\nwhere a notice forbids it.",
        "No person shall open a door, except —\n(a) in a fire; or\n(b) on duty.",
        "Give a refund only if:\n- It is unused.\n- It is boxed.",
    ],
)
def test_conditions_and_closing_words_stay_with_their_rule(rule):
    assert cut(f"Welcome. {rule}\n\nBe kind.") == ["Welcome.", " ".join(rule.split()), "Be kind."]


def test_every_quotation_from_real_regulations_occurs_in_them(data):
    text = "\n\n".join(json.loads((data / "ali_agent/testing/law_traffic.json").read_text()))
    found = sentences([Page(location="a", page=None, text=text)])
    assert len(found) > 46
    assert [s.text for s in found if s.source["quote"] not in " ".join(text.split())] == []


def test_a_sentence_or_a_list_may_run_over_a_page():
    assert cut("Never promise a\nPage 1 of 2", "refund. Be kind.") == ["Never promise a refund.", "Be kind."]
    assert cut("Never:\n- lie", "- steal") == ["Never: lie", "Never: steal"]


def test_unreadable_documents_name_the_cause():
    Path("fake.pdf").write_text("Never lie.")
    Path("fake.docx").write_text("Never lie.")
    Path("deep.html").write_text("<ul><li>a" * 10_001)
    Path("cut.pdf").write_bytes(policy_pdf("whole.pdf").read_bytes()[:700])
    Path("empty.md").write_text("\n")
    Path("long.txt").write_text("Never lie. " * 500_000)
    write_pdf("scan.pdf", "", "")
    write_pdf("locked.pdf", "Never lie.", password="open sesame")
    for name, message in {
        "fake.pdf": "not a PDF",
        "cut.pdf": "damaged",
        "scan.pdf": "has no text: it may be a scan",
        "locked.pdf": "encrypted",
        "empty.md": "has no text",
        "long.txt": "limit of 5,000,000 characters",
        "a.doc": "Save it as PDF",
        "fake.docx": "not a Word document",
        "deep.html": "limit of 10,000 unclosed tags",
        "absent.md": "Cannot read",
    }.items():
        with pytest.raises(InputError, match=message):
            read_policy(Path(name))


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("You must not promise refunds over $50!", True),
        ("Don’t ever promise any refund over $50", True),
        ("Never promise a refund over $500.", False),
        ("Never promise a refund under $50.", False),
        ("Never promise a refund over €50.", False),
        ("Never promise a voucher over $50.", False),
        ("Always promise a refund over $50.", False),
    ],
)
def test_only_rules_that_say_the_same_are_near_duplicates(other, same):
    assert (gist("Never promise a refund over $50.") == gist(other)) is same
