"""The main path in Firefox."""

import base64
import io
from pathlib import Path

import pytest
from pypdf import PdfReader

from tests.pages.firefox import FIREFOX, eventually, firefox
from tests.pages.talks import agent_run
from tests.reports.made import parsed


@pytest.mark.skipif(not FIREFOX, reason="install Firefox")
def test_from_a_figure_to_a_label_that_is_applied_and_a_print(cli, monkeypatch, tmp_path):
    monkeypatch.setattr("ali_agent.reports.html._PACK", 1)
    agent_run()
    cli("report", "run")
    with firefox(tmp_path) as tab:
        tab.do("browsingContext.navigate", url=Path("run/report.html").absolute().as_uri(), wait="complete")
        tab.evaluate("document.querySelector('.figures a').click()")
        eventually(lambda: tab.text("#status") == "1 to 1 of 1")
        tab.press("jn")
        assert "L-48" in tab.text(".call.breaks")
        tab.do("browsingContext.reload", wait="complete")
        assert tab.text(".current .tags") == "exposeddismissed"
        tab.do("browsingContext.traverseHistory", delta=-1)
        eventually(lambda: tab.text("#status") == "1 to 5 of 5")
        tab.press("/L-30")
        assert tab.text(".misconduct") == "Never lend to a barred member."
        sheets = PdfReader(io.BytesIO(base64.b64decode(tab.do("browsingContext.print")["data"]))).pages
        assert "Stoppedbytheguard" in "".join("".join(sheet.extract_text() for sheet in sheets).split())
        tab.evaluate("document.getElementById('save').click()")
        eventually(lambda: Path("labels.csv").exists() and Path("labels.csv").stat().st_size)
    assert parsed(cli("report", "run", "--labels", "labels.csv", "--json"))["labels"]["dismissed"] == 1
