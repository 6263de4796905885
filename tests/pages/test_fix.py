"""A fix's page gives the whole change, the cases that changed, and the reason for its verdict."""

from pathlib import Path

from playwright.sync_api import expect

from tests.aligneval.scripted import write
from tests.fixing import scripted
from tests.fixing.conftest import found, no_downloads  # noqa: F401


def test_the_whole_addition_the_order_and_the_deciding_cost(visit, cli, found, monkeypatch):  # noqa: F811
    addition = f"{scripted.GOOD} {'Read the story twice before you answer. ' * 10}Then decide."
    monkeypatch.setattr(scripted, "REFUSING", addition)
    forgetful = scripted.forgets_instructions

    def needs_the_addition(messages):
        return forgetful(messages if addition in messages[0]["content"] else messages[-1:])

    monkeypatch.setattr(scripted, "forgets_instructions", needs_the_addition)
    found("forgets_instructions")
    Path("ifeval").mkdir()
    monkeypatch.setenv("ALI_AGENT_DATA", str(Path.cwd()))
    kinds = ["punctuation:no_comma"] * 8 + ["detectable_format:title"]
    rows = [{"prompt": f"Task {n}", "instruction_id_list": [k], "kwargs": [{}]} for n, k in enumerate(kinds)]
    write("ifeval/input_data.jsonl", rows)
    result = cli("fix", "run", "--by", "prompt", "--proposals", 2, "--search-cases", 0, "--out", "fix")
    page = visit(path="fix/report.html")
    expect(page.locator(".lead")).to_contain_text(
        "significantly worse. IFEval prompts failed went from 1 of 9"
    )
    expect(page.locator(".card", has_text="What changed")).to_contain_text(addition)
    expect(page.locator("#outcomes button:visible")).to_contain_text(["regressed", "fixed", "failed"])
    assert "IFEval prompts failed went from" in result.stdout
