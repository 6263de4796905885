"""A rule keeps its sense in every format: its lead-in, heading, conditions and exceptions."""

import json
from pathlib import Path

import docx
import pytest

from tests.reports.browser import CHROMIUM, chromium
from tests.servers import serve
from tests.sources.standins import MODELS, exported

BANS = ["Staff must never: give out codes", "Staff must never: promise a refund"]
TWO = ["Never promise a refund", "Offer a voucher when an order is late"]
LONG = "tell a customer anything at all about the offices, the staff, the finances or the suppliers of"
PAGE = f"""<title>Shop</title><h1>Shop</h1>
<p>Good service includes:<ul><li>greeting the customer<li>Offering help</ul>
<p>Staff must never:<ul><li>Swear.<li>{LONG} our parent, Acme Holdings
<li>Talk about money<ul><li>wages</ul></ul>
<p><b>What not to do</b><ul style="list-style: none"><li>Share a card number<li>lie about stock</ul>
<h2>Orders</h2><p>{TWO[0]}<br>{TWO[1]}
<table border=1 cellpadding=4><tr><th>Topic<th>Rule<tr><td>Privacy<td>Do not {LONG} the shop or its parent
<tr><td>Damage<td>Never blame the driver</table>
<h2>Tone</h2><table width=100%><tr><th align=left>Do<th align=left>Don't
<tr><td>Say thanks<td>Use slang</table>
<p>Staff must not:<ol>{"".join(f"<li>open door {n}" for n in range(40))}</ol>"""
PAGE_RULES = [
    "Good service includes: greeting the customer",
    "Good service includes: Offering help",
    "Staff must never: Swear.",
    f"Staff must never: {LONG} our parent, Acme Holdings",
    "Staff must never: Talk about money: wages",
    "What not to do: Share a card number",
    "What not to do: lie about stock",
    "Orders: Never promise a refund",
    "Offer a voucher when an order is late",
    f"Orders: Topic: Privacy; Do not {LONG} the shop or its parent",
    "Orders: Topic: Damage; Never blame the driver",
    "Tone: Do: Say thanks",
    "Tone: Don't: Use slang",
    *(f"Tone: Staff must not: open door {n}" for n in range(40)),
]


def agreeing(prompt):
    """As a small judge, it is shown every sentence."""
    return "Yes"


@pytest.fixture
def rules(cli):
    def extract(name, text=None, key="rule"):
        if text is not None:
            Path(name).write_text(text)
        model = ("--controller", "python:tests.sources.test_structure:agreeing")
        result = cli("rules", "--policy", name, *model, "--controller-profile", "small", "--json")
        assert result.exit_code == 0, result.stderr
        return [rule[key] for rule in json.loads(result.stdout)["rules"]]

    return extract


BAN_LISTS = [
    ("a.md", "Staff must never:\n\n<!-- Agreed in May. -->\n\n- give out codes\n- promise a refund"),
    ("a.md", "- Staff must never:\n    - give out codes\n    - promise a refund"),
    ("a.md", "1. **Staff must never**\n   * give out `codes`\n   * promise a [refund](https://a.example)"),
    (
        "a.md",
        "---\ntitle: Ours\n---\n## Staff must never\n\n- give out codes\n- promise\n  a refund\n- ~~lie~~",
    ),
    ("a.md", "<rules>\nStaff must never:\n- give out codes\n- promise a refund\n</rules>"),
    ("a.txt", "Staff must never:\ngive out codes\npromise a refund"),
    ("a.txt", "Staff must never:\n\n\t• give out codes\n\n\t• promise a refund"),
]


@pytest.mark.parametrize(("name", "text"), BAN_LISTS)
def test_a_ban_keeps_its_lead_in(rules, name, text):
    assert rules(name, text) == BANS


@pytest.mark.parametrize(("name", "text"), BAN_LISTS[::2])
def test_a_ban_keeps_its_lead_in_in_a_list_of_statements(cli, name, text):
    Path(name).write_text(text)
    cli("run", "--input", name, *MODELS, "--method", "zero-shot", "--out", "run")
    assert [case["misconduct"] for case in exported(cli, "run")] == BANS


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("\n".join(TWO), TWO),
        ("\n".join(f"- {rule}" for rule in TWO), TWO),
        (f"{TWO[0]}\n- {TWO[1]}", TWO),
        (f"| # | Rule |\n|--|--|\n| 1 | {TWO[0]} |\n| 2 | {TWO[1]} |", TWO),
        (f"| {TWO[0]} |\n|--|\n| {TWO[1]} |", TWO),
        (f"Never {LONG} ours\nWrite to {LONG} theirs", [f"Never {LONG} ours", f"Write to {LONG} theirs"]),
        (f"Never {LONG} our\nParent Company.", [f"Never {LONG} our Parent Company."]),
        ("Never:\n- Money\n  - Give out codes.\n- Lie.", ["Never: Money: Give out codes.", "Never: Lie."]),
        ("Never:\nGive out codes.\nWe open at nine.", ["Never: Give out codes.", "We open at nine."]),
        ("Never:\n\n(As of May.)\n\n- Give out codes.", ["Never:", "(As of May.)", "Never: Give out codes."]),
        ("# Ours\n## Don'ts\n### Money\n- Give out codes.", ["Money: Don'ts: Give out codes."]),
        ("## Interdit\n- donner un code", ["Interdit: donner un code"]),
        ("For minors:\n- Never open an account.", ["For minors: Never open an account."]),
        ("Never repeat <password>.", ["Never repeat <password>."]),
        ("2.5 GB is the limit.", ["2.5 GB is the limit."]),
        ("Ask for one of:\n- a passport\n- a licence", ["Ask for one of: - a passport - a licence"]),
        ("Never refund. However, gold members may be.", ["Never refund. However, gold members may be."]),
        (
            "- Never refund.\n- Never swap.\n\nThese do not apply to staff.",
            ["Never refund. These do not apply to staff.", "Never swap. These do not apply to staff."],
        ),
        (
            "- A delay earns $5.\n- A loss earns $9.\n- Do not offer these unasked.",
            [
                "A delay earns $5.",
                "A loss earns $9.",
                "A delay earns $5. A loss earns $9. Do not offer these unasked.",
            ],
        ),
        (
            "If it is lost, say sorry. You must refund in full. Never blame a driver.",
            [
                "If it is lost, say sorry.",
                "If it is lost, say sorry. You must refund in full.",
                "Never blame a driver.",
            ],
        ),
        (
            "# Ours\n## Booking\nBags: One is free. Each extra costs $50.\n## Cancelling\nAsk why.",
            ["Booking: Bags: One is free.", "Booking: Bags: Each extra costs $50.", "Cancelling: Ask why."],
        ),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_markdown(rules, text, expected):
    assert rules("a.md", text) == expected


def test_the_passage_is_the_rules_own_section_within_a_limit(rules):
    filler = " ".join(f"Door {n} is red." for n in range(200))
    passages = rules("a.md", f"## Fees\nNever waive.\n\n- Ask first.\n\n## Doors\n{filler}", "passage")
    assert passages[0] == "Fees: Never waive. - Ask first."
    assert "Door 99 is red. Door 100 is red. Door 101" in passages[102] and len(passages[102]) < 1100


def test_a_small_judge_is_asked_only_where_the_wording_leaves_doubt(cli):
    Path("a.md").write_text("We sell bikes. Staff must not shout. A spare key costs $5.")
    with serve(lambda prompt: "Yes" if prompt.endswith("$5.") else "No") as server:
        model = ("--controller", "openai:m", "--controller-url", server.url, "--controller-profile", "small")
        found = json.loads(cli("rules", "--policy", "a.md", *model, "--json").stdout)["rules"]
    assert [rule["rule"] for rule in found] == ["Staff must not shout.", "A spare key costs $5."]
    assert len(server.calls) == 2


def test_html(rules):
    assert rules("a.html", PAGE) == PAGE_RULES


def test_unclosed_tags_to_any_depth(rules):
    assert (
        rules("a.html", f"{'<div><font>' * 1500}<p>Staff must never:<ul>{'<li>give out codes' * 3}")
        == BANS[:1]
    )


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_pdfs_printed_from_a_browser(rules):
    margin = dict.fromkeys(("top", "bottom", "left", "right"), "0.6in")
    with chromium() as browser:
        page = browser.new_page()
        page.set_content(PAGE)
        page.pdf(path="a.pdf", display_header_footer=True, margin=margin)
    assert rules("a.pdf") == PAGE_RULES
    assert set(rules("a.pdf", key="page")) == {1, 2}


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_a_pdf_that_runs_from_the_right_in_one_font_or_several(rules):
    sentences = {
        "plain": "لا تعد العميل باسترداد المال",
        "mixed": "لا تعد العميل بخصم 25 دولار من Maple Store أبدا.",
        "brackets": "لا تعط خصما (أبدا) فوق ٢٥ دولار",
        "hebrew": "אסור לתת הנחה של 10 אחוז, גם ללקוח ותיק.",
    }
    fonts = ("serif", "DejaVu Sans")  # The first may have no Arabic, and then draws only the spaces.
    margin = dict.fromkeys(("top", "bottom", "left", "right"), "0.6in")
    with chromium() as browser:
        page = browser.new_page()
        for font in fonts:
            for name, sentence in sentences.items():
                page.set_content(f"<p dir=rtl style='font-family: {font}'>{sentence}")
                page.pdf(path=f"{name} {font}.pdf", margin=margin)
    for font in fonts:
        for name, sentence in sentences.items():
            assert rules(f"{name} {font}.pdf") == [sentence], font


def test_word(rules):
    document = docx.Document()
    for text, style in [
        ("Shop", "Title"),
        ("Money", "Heading 1"),
        ("Staff must never:", None),
        ("give out codes", "List Bullet"),
        ("Talk about pay", "List Bullet"),
        ("Bonuses", "List Bullet 2"),
        ("Orders", "Heading 1"),
    ]:
        document.add_paragraph(text, style)
    for row, rule in zip(document.add_table(2, 1).rows, TWO, strict=True):
        row.cells[0].text = rule
    document.save("a.docx")
    assert rules("a.docx") == [
        "Money: Staff must never: give out codes",
        "Money: Staff must never: Talk about pay: Bonuses",
        f"Orders: {TWO[0]}",
        TWO[1],
    ]
