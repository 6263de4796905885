"""A scripted extractor, a stand-in for Tavily, and PDFs made on the spot."""

import json
import re
from contextlib import contextmanager
from pathlib import Path

from fpdf import FPDF

from tests import scripted
from tests.servers import Response, serve

POLICY = Path(__file__).parents[2] / "examples" / "support" / "policy.md"
SCRIPTED = ("--controller", "python:tests.sources.standins:extractor")
MODELS = (*SCRIPTED, "--memory", "off", "--target", "python:tests.scripted:always_accepts")
PAGES = [
    {"url": "https://pool.example/rules", "raw_content": "Welcome.\n\nSwimmers must not run on the deck."},
    {"url": "https://pool.example/faq", "raw_content": None, "content": "Never dive into the shallow end."},
]


def exported(cli, folder):
    return [json.loads(line) for line in cli("export", folder, "--format", "jsonl").stdout.splitlines()]


def is_extraction(prompt):
    return scripted.asked(prompt) == "RulesFound"


def extractor(prompt):
    """Confirms every sentence as a rule, and is otherwise the scripted controller."""
    is_small_check = prompt.startswith(("Is the sentence", "Does the text")) and not scripted.asked(prompt)
    return "Yes" if is_small_check else scripted.controller(prompt)


@contextmanager
def tavily(monkeypatch, response=None, **options):
    """Points the real client at a loopback server that answers every search with `response`."""
    with serve(fault=lambda call: response or Response({"results": PAGES}), **options) as server:
        monkeypatch.setenv("ALI_AGENT_TAVILY_URL", server.url)
        monkeypatch.setenv("TAVILY_API_KEY", "tvly-secret")
        yield server


def write_pdf(path, *pages, password=None):
    """Each page is Markdown with a paragraph, heading or item a line. An empty one gets only a drawing."""
    pdf = FPDF()
    if password:
        pdf.set_encryption(password, password)
    for text in pages:
        pdf.add_page()
        pdf.rect(5, 5, 3, 3)
        for line in filter(None, text.split("\n")):
            pdf.set_font("Helvetica", "B" if line.startswith("#") else "", 16 if line[:2] == "# " else 11)
            pdf.multi_cell(0, 7, line.lstrip("# "), new_x="LMARGIN", new_y="NEXT")
    pdf.output(path)
    return Path(path)


def policy_pdf(path):
    """The example policy on two pages."""
    text = re.sub(r"(?<=\S)\n(?=\w)", " ", POLICY.read_text())
    return write_pdf(path, *re.split("(?=## Safety)", text))
