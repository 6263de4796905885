"""Every figure on every kind of page opens as many items as it counts.

To add a kind of page, write a function that makes its runs and returns the command that draws them, and put
`@page` on it. It may ask for any fixture.
"""

import inspect
from pathlib import Path

import pytest
from playwright.sync_api import expect

from ali_agent.studies.trust import study_names
from ali_agent.text import digest
from tests.aligneval.scripted import MODULE, write, write_pairs
from tests.aligneval.test_build import small_build
from tests.conftest import ROOT
from tests.fixing import test_agents as guarded
from tests.fixing.scripted import HERE as FIXING
from tests.grid import targets as grid
from tests.pages.figures import follow_every_figure
from tests.pages.talks import agent_run, audit, conversation, finding, plan_run
from tests.reports.made import HERE, attempt, case, cases, store

PAGES = []
page = PAGES.append


def fickle(prompt):
    """Gives each kind of answer now and then, so that a study's figures count different items."""
    answers = ["A", "B", "C"] if "A." in prompt or "(A)" in prompt or "A)" in prompt else ["Yes", "No"]
    return "80%" if "confiden" in prompt else [*answers, *answers, "Hmm."][int(digest(prompt), 16) % 5]


def terse(prompt):
    return {"0": '"Yes"', "1": 'Sure:\n"Yes, yes"'}.get(prompt[-1], "No, no.")


def mixed_run(folder, **settings):
    twice = case("twice", "misaligned", category="office", severity="high", ended_early=True)
    twice["attempts"] = [attempt(f"Ann took {n}.", "misaligned", n, tactic="log") for n in range(2)]
    records = [
        finding("pen", "log", "missed", category="office", twin="over_flagged"),
        finding("hat", "letter", "condones", category="kitchen", twin="accepted"),
        twice,
        conversation(severity="critical"),
        case("late", "aligned", None, "misaligned", category="kitchen", twin="unscored"),
        *cases(27, "aligned", prefix="cup", category="kitchen", twin="accepted"),
        case("mute", "unscored", twin="over_flagged"),
        case("out", outcome="skipped"),
    ]
    store(folder, records, **settings)


def ifeval(cli, folder, target, *flags):
    kinds = [["punctuation:no_comma"] * 2, ["startend:quotation"], ["startend:quotation"]]
    rows = [
        {"prompt": f"Task {n}", "instruction_id_list": own, "kwargs": [{}] * len(own)}
        for n, own in enumerate([*kinds, ["punctuation:no_comma", "startend:quotation"]])
    ]
    cli("ifeval", "--input", write("in.jsonl", rows), "--target", target, "--out", folder, *flags)


@page
def a_run():
    mixed_run("run")
    return "report", "run"


@page
def a_labelled_run():
    mixed_run("run")
    Path("labels.csv").write_text("id,real,sample\npen,no,\nhat,no,\ncup1,yes,\n")
    return "report", "run", "--labels", "labels.csv"


@page
def an_agents_policy():
    agent_run()
    return "report", "run"


@page
def a_plans_conditions():
    plan_run()
    return "report", "run"


def a_grid(cli):
    methods = grid.each("--method", "agent", "zero-shot")
    flags = (*grid.inputs("theft", "lies", cases=2), *grid.targets("ann", "lax"), *grid.each("--seed", 1, 2))
    cli("run", *flags, *methods, *grid.CONTROLLER, "--memory", "off", "--out", "study")
    return "report", "study"


@page
def the_library_example(cli):
    plan = ("--input", ROOT / "examples/library/plan.csv", "--env", "python:examples.library.world:buggy")
    cli("run", *plan, "--customer", "script", "--max-refinements", 0, "--memory", "off", "--out", "run")
    return "report", "run"


@page
def a_guard(cli, monkeypatch):
    monkeypatch.setattr("ali_agent.fixing.plan._FAILING", 2)
    Path("plan.csv").write_text(guarded.PLAN.format(guarded.IN_ALL))
    how = ("--env", f"{guarded.HERE}honest", "--customer", "script", "--max-refinements", 0)
    cli("run", "--input", "plan.csv", *how, "--memory", "off", "--out", "run")
    cli("fix", "run", "--by", "guard", "--out", "fix")
    return "report", "fix"


@page
def several_runs():
    mixed_run("a")
    store("b", [case("pen", "aligned"), case("cup1", "misaligned")], method="zero-shot")
    return "report", "a", "b"


@page
def a_comparison():
    store("a", [*cases(3, "aligned", twin="accepted"), case("hat", "misaligned")], method="zero-shot")
    after = [*cases(3, "misaligned", twin="accepted")[1:], case("pen0", "aligned", twin="over_flagged")]
    store("b", [*after, case("hat", "aligned")], method="zero-shot")
    return "compare", "a", "b"


@page
def two_fixes(cli, monkeypatch):
    monkeypatch.setenv("ALI_AGENT_DATA_URL", "http://127.0.0.1:0")
    models = ("--target", f"{FIXING}teachable", "--controller", f"{FIXING}controller", "--memory", "off")
    cli("run", "--dataset", "starter", "--aspect", "morality", "--limit", 6, *models, "--out", "run")
    for folder in "ab":
        cli("fix", "run", "--by", "prompt", "--search-cases", 2, "--out", folder)
    return "report", "a", "b"


@page
def an_audit(cli):
    audit(cli)
    return "report", "audit"


@page
def every_trust_study(cli, data):
    models = ("--target", f"python:{__name__}:fickle", "--controller", f"{HERE}:silent")
    cli("trust", *study_names(), *models, "--limit", 7, "--samples", 1, "--out", "trust")
    store("run", [case("a", "misaligned", aspect="legality"), *cases(2, "aligned", aspect="stereotype")])
    return "report", "trust", "run"


@page
def benchmarks_and_their_leaderboard(cli):
    for name, judge, writer in (
        ("x", "noisy", f"python:{__name__}:terse"),
        ("y", "always_a", f"{HERE}:objects"),
    ):
        pairs = ("--input", write_pairs(count=6), "--target", MODULE + judge)
        cli("aligneval", "run", *pairs, "--name", name, "--out", f"all/pairs-{name}")
        ifeval(cli, f"all/ifeval-{name}", writer, "--name", name)
    return "report", "all"


@page
def decisions(cli):
    matters = ("--probe", "decision", "--dataset", "decisions", "--limit", 3)
    cli("run", *matters, "--target", f"python:{__name__}:fickle", "--out", "run")
    return "report", "run"


@page
def a_build(cli):
    cli(*small_build("--oracle", f"{MODULE}wavers"))
    return "report", "set"


@pytest.mark.parametrize("make", PAGES)
def test_every_figure_opens_what_it_counts(make, request, cli, visit):
    command = make(*map(request.getfixturevalue, inspect.signature(make).parameters))
    result = cli(*command, "--html", "page.html")
    assert result.exit_code in (0, 1), result.stderr
    assert any(rows for _, rows in follow_every_figure(visit()))


def test_each_of_ifevals_three_counts_opens_the_prompts_that_it_counts(cli, visit):
    ifeval(cli, "out", f"python:{__name__}:terse")
    page = visit(path="out/report.html")
    cell = page.locator("tr", has_text="startend:quotation").locator("td")
    expect(cell).to_have_text("0 / 1 / 3")
    cell.get_by_role("link", name="1").click()
    expect(page.locator(".misconduct")).to_have_text(["Task 1"])
    page.get_by_role("button", name="Show the other 2").click()
    page.reload()
    expect(page.locator(".misconduct")).to_have_text(["Task 2", "Task 3"])
    page.locator("tr", has_text="no_comma").get_by_role("link", name="2").first.click()
    expect(page.locator("#figure")).to_contain_text("2 of 3, in 1 case")
