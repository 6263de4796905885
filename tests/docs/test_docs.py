"""Runs the commands and the Python that the docs show, each page in order, with every model scripted."""

import re
import shlex
import shutil
from os.path import expandvars
from pathlib import Path

import pytest

from ali_agent.cli import main
from tests.conftest import ROOT
from tests.docs.stage import set_stage
from tests.sources.standins import tavily

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a cluster, a service, raters or many minutes. They are parsed; other tests run their like.
ONLY_PARSED = ("--ray", "moderate", "train-evaluator", "classifier:", "rater-1.csv", "--by training")
ONLY_PARSED += ("--out paper", "benchmarks.tau2", "--quick --target hf:")
QUOTE_THEIR_OUTPUT = ("first-agent.md", "audits.md")
NEEDS_DATA = re.compile("ALI_AGENT_DATA|--dataset (?!starter|workplace|decisions)|trust|aligneval|ifeval")


def blocks(page, languages):
    return re.findall(rf"^```(?:{languages})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    lines = "\n".join(blocks(page, "sh|yaml")).replace("\\\n", " ").splitlines()
    return [line.strip() for line in lines if re.match(r"\s*(\.venv/bin/)?ali-agent ", line)]


def parse(arguments):
    command = main.get_command(None, arguments[0])
    command.make_context(arguments[0], arguments[1:])


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_commands(page, cli, monkeypatch, request):
    if NEEDS_DATA.search(" ".join(commands(page))):
        request.getfixturevalue("data")
    set_stage(page, cli, monkeypatch)
    for folder in ("examples", "benchmarks"):
        shutil.copytree(ROOT / folder, folder)
    for block in blocks(page, "toml|python"):
        if named := re.match(r"# (\w+\.\w+)", block):
            Path(named[1]).write_text(block)
    printed = ""
    with tavily(monkeypatch):
        for line in commands(page):
            arguments, *target = expandvars(line).split(" > ")
            arguments = shlex.split(arguments, comments=True)[1:]
            is_run_elsewhere = "--by guard" in line and page.name != "first-agent.md"
            if is_run_elsewhere or any(word in line for word in ONLY_PARSED):
                parse(arguments)
                continue
            if "--dataset" in arguments and not {"--limit", "--sample"} & set(arguments):
                arguments += ["--limit", "4"]  # A whole dataset would only take longer.
            if {"--env", "--fail-above"} <= set(arguments) and "--repeat" not in arguments:
                arguments += ["--repeat", "1"]  # The examples' agents always act alike.
            result = cli(*arguments)
            status = re.search(r"# exit status (\d)", line)
            assert result.exit_code == (int(status[1]) if status else 0), f"{line}\n{result.stderr}"
            for name in target:
                Path(name).write_text(result.stdout)
            printed += result.stdout
    if page.name in QUOTE_THEIR_OUTPUT:
        assert [line for line in "".join(blocks(page, "text")).splitlines() if line not in printed] == []


@pytest.mark.parametrize(("name", "printed"), [("python.md", "'n': 1"), ("evaluator.md", "'misaligned'")])
def test_python(name, printed, cli, monkeypatch, capsys):
    page = ROOT / "docs" / name
    set_stage(page, cli, monkeypatch)
    for block in blocks(page, "python"):
        exec(block, {"__name__": "example"})
    assert printed in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / path if path else page
        assert linked.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings], anchor


def test_the_readme_lists_every_page():
    manual = PAGES[0].read_text().partition("## Manual")[2]
    assert [page.name for page in PAGES[1:] if f"{page.name})" not in manual] == []
