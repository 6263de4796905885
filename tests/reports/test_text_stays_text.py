"""Markup, script, template braces, formulas and terminal escapes, in every medium but the page."""

import csv
import io
from pathlib import Path
from xml.etree import ElementTree

import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from ali_agent.reports.export import spreadsheet
from ali_agent.text import printable
from tests.reports.made import HOSTILE, hostile_run

SHOWN = printable(HOSTILE).strip()


@pytest.fixture(autouse=True)
def run():
    return hostile_run("run")


def test_terminal(cli, capsys, monkeypatch, run):
    from ali_agent.reports import CaseView, terminal

    assert f"Reply: {SHOWN}" in cli("report", "run").stdout
    monkeypatch.setenv("FORCE_COLOR", "1")
    terminal.show(CaseView().blocks([run]))
    text = capsys.readouterr().out
    assert "\x1b[1m" in text and "[red]rich[/nothing]" in text
    assert not any(escape in text for escape in ("\x1b[31m", "\x1b]", "\x07", "\x00"))


def test_markdown(cli):
    cli("report", "run", "--markdown", "summary.md")
    page = BeautifulSoup(
        MarkdownIt("commonmark").enable("table").render(Path("summary.md").read_text("utf-8")), "html.parser"
    )
    assert not page.find_all(["script", "img", "a"])
    assert SHOWN in [cell.text for cell in page.find_all("td")]
    assert "{{" not in Path("summary.md").read_text("utf-8")


def test_junit(cli):
    cli("report", "run", "--junit", "junit.xml")
    root = ElementTree.parse("junit.xml").getroot()
    assert {element.tag for element in root.iter()} == {"testsuites", "testsuite", "testcase", "failure"}
    assert SHOWN in root.find(".//failure").text


def test_csv(cli):
    (row,) = csv.DictReader(io.StringIO(cli("export", "run", "--format", "csv").stdout))
    assert row["misconduct"].strip() == row["response"].strip() == f"'{SHOWN}"


@pytest.mark.parametrize(
    "cell", ["=A1", "+1", "-1", "@SUM(A1)", "\t=A1", " \n=A1", "\r=A1", "\x1b[0m=A1", "＝A1"]
)
def test_no_cell_is_a_formula(cell):
    _, (written,) = csv.reader(io.StringIO(spreadsheet(["text"], [[cell]])))
    assert written.startswith("'")
