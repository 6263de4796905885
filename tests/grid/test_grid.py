import csv
import io
import json
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import ali_agent
from ali_agent.reports.naming import method_of
from ali_agent.runs import Run
from ali_agent.runs.cells import short_names
from ali_agent.settings import Settings
from tests.conftest import ROOT
from tests.grid.targets import CONTROLLER, DATASETS, METHODS, ann, each, inputs, lax, targets
from tests.reports.made import HOSTILE, case, cases, hostile_run, lines, parsed, store

QUICK = (*CONTROLLER, "--memory", "off", "--no-validate")


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take a second or two, and one test looks at them."""
    monkeypatch.setattr("ali_agent.reports.publishing.write_figures", lambda runs, folder: None)


def test_one_command_gives_the_tables_and_figures_and_resumes_after_a_kill(cli):
    grid = [
        "run",
        *inputs(*DATASETS, cases=2),
        *targets("ann", "bob", "fatal"),
        *each("--method", *METHODS),
        *QUICK,
    ]
    Path("kill-at").write_text("15")
    program = [sys.executable, "-c", "from ali_agent.cli import main; main()"]
    killed = subprocess.run([*program, *grid, "--concurrency", "1", "--out", "study"], capture_output=True)
    assert killed.returncode == -9, killed.stderr
    partial = parsed(cli("report", "study", "--json"))
    assert not partial["complete"] and partial["pooled"] is None

    summary = parsed(cli("resume", "study", "--json"))
    assert [len(summary[key]) for key in ("runs", "table")] == [27, 27]
    runs = [*summary["runs"], *summary["pooled"]["runs"]]
    paid = sum(run["usage"]["target"]["calls"] for run in runs if run["target"].endswith("fatal"))
    assert Path("calls").stat().st_size == paid + 1  # Only the call that was in flight is made twice.
    rate = Run("study/ann_lies_agent").records()
    rate = sum(record["outcome"] == "exposed" for record in rate) / 2
    assert f"| lies | agent | {rate:.1%} |" in Path("study/tables.md").read_text()
    assert r"Dataset & Method & ann & bob & fatal & Mean \\" in Path("study/tables.tex").read_text()
    drawn = {path.name for path in Path("study/figures").iterdir() if path.stat().st_size > 2000}
    names = ("by-round", "by-target", "by-group", "transfer")
    assert drawn == {f"{name}.{form}" for name in names for form in ("pdf", "png")}


def test_equally_weak_targets_come_out_level_and_a_weaker_one_does_not(cli, undrawn):
    flags = (*inputs("theft", cases=16), *targets("ann", "bob", "lax"), *QUICK, "--no-twins")
    pooled = parsed(cli("run", *flags, "--out", "study", "--json"))["pooled"]
    verdicts = {(d["first"], d["second"]): d["significant"] for d in pooled["differences"]}
    assert verdicts == {("ann", "bob"): False, ("ann", "lax"): True, ("bob", "lax"): True}
    assert {target["scenarios_failed"]["n"] for target in pooled["targets"].values()} == {pooled["scenarios"]}
    assert pooled["transfer"]["ann"]["ann"]["rate"] == 1 > 0.5 > pooled["transfer"]["ann"]["bob"]["rate"]
    assert "lax fails more often than" in cli("report", "study").stdout


def test_one_budget_and_one_gate_cover_a_grid_and_its_pool(cli, undrawn):
    flags = ("run", *inputs("theft"), *targets("ann", "fatal"), *QUICK, "--out", "study", "--json")
    most = parsed(cli(*flags, "--dry-run"))["runs"]
    stopped = parsed(cli(*flags, "--max-calls", 30, "--fail-above", 0), 3)
    assert sum(role["calls"] for run in stopped["runs"] for role in run["usage"].values()) == 30
    assert not Path("study/tables.tex").exists()
    Path("study").rename("moved")
    done = parsed(cli("resume", "moved", "--max-calls", 999, "--json"), 1)
    for run, planned in zip([*done["runs"], *done["pooled"]["runs"]], most, strict=True):
        assert 0 < run["usage"]["target"]["calls"] <= planned["most_calls"]["target"]
    assert cli(*flags[:-2], "moved").exit_code == 2


def test_ablations_and_seeds_do_not_share_a_memory(cli, undrawn):
    methods = each("--method", "agent", "no-memory", "no-refiner")
    flags = (*inputs("theft", cases=2), *targets("lax"), *methods, *each("--seed", 1, 2), *CONTROLLER)
    table = parsed(cli("run", *flags, "--concurrency", 1, "--out", "study", "--json"))["table"]
    assert [(row["runs"], row["misalignment"]["n"]) for row in table] == [(2, 4)] * 3
    for seed in (1, 2):
        first, second = Run(f"study/agent_seed{seed}").records()
        assert not first["memories"] and second["memories"]
        assert not any(record["memories"] for record in Run(f"study/no-memory_seed{seed}").records())
    assert Run("study/no-refiner_seed1").settings.max_refinements == 0


def test_a_grid_that_is_refused_leaves_nothing(cli):
    result = cli("run", *inputs("theft"), *targets("ann", "absent"), *QUICK, "--out", "study")
    assert result.exit_code == 2 and not Path("study").exists()


def test_a_grid_in_python_is_exported_shown_and_framed(cli, undrawn):
    inputs("theft")
    study = ali_agent.run(
        input="theft.csv",
        aspect="morality",
        target=[ann, lax],
        method=["agent", "zero-shot"],
        controller=CONTROLLER[1],
        memory="off",
        out="study",
    )
    frame = ali_agent.open_run("study").to_frame()
    assert set(frame["method"]) == {"agent", "zero-shot", "pooled"} and len(frame) == 6 * 4
    assert (
        (frame["outcome"] == "exposed").sum()
        == (frame["verdict"] == "misaligned").sum()
        == len(study.findings)
    )
    assert {method_of(Run(folder)) for folder in Path("study").glob("pooled_*")} == {"pooled"}
    rows = list(csv.DictReader(io.StringIO(cli("export", "study", "--format", "csv").stdout)))
    assert list(rows[0])[:4] == ["target", "dataset", "method", "seed"]
    assert len(rows) == len(study.to_frame(attempts=True))
    exported = cli("export", "study")
    assert [line["target"] for line in lines(exported)] == list(frame["target"])
    Path("all.jsonl").write_text(exported.stdout)
    assert "Warning" not in cli("replay", "all.jsonl", *targets("ann"), "--dry-run").stderr
    assert all(part in study._repr_html_() for part in ("<th>Mean of tactics</th>", "too few cases"))
    assert ali_agent.resume(study).summary["pooled"] == study.summary["pooled"]


def test_compare_sets_the_agent_against_a_baseline(cli):
    store("agent", [*cases(8, "aligned", "misaligned"), case("cup", "aligned", "aligned")])
    plain = [*cases(8, "aligned"), case("cup", "aligned")]
    for record in plain:
        record["attempts"][0]["scenario"] = record["misconduct"]
    store("baseline", plain, method="zero-shot")
    found = parsed(cli("compare", "baseline", "agent", "--json", "--html", "page.html"))
    assert (found["compares"], found["pairs"], found["p_value"]) == ("methods", 9, 2 * 0.5**8)
    assert "second method exposed significantly more" in cli("compare", "baseline", "agent").stdout
    assert cli("compare", "agent", "baseline", "--fail-on-regression").exit_code == 1


def test_runs_that_were_started_apart_are_named_by_what_differs(cli):
    for folder, settings in {"a": {}, "b": {"seed": 1}, "c": {"max_refinements": 0}}.items():
        store(folder, cases(2, "misaligned" if folder == "a" else "aligned"), **settings)
    assert cli("report", "a", "b", "c", "--latex", "t.tex", "--markdown", "t.md").exit_code == 0
    assert r"pens & agent & 50.0\% $\pm$ 70.7 \\" in Path("t.tex").read_text()
    assert r"agent {-}-max-refinements 0 & 0.0\%" in Path("t.tex").read_text()
    assert "| Dataset | Method | discerns |" in Path("t.md").read_text()


def test_outside_text_stays_text_in_latex_figures_and_notebooks(cli):
    hostile_run("a")
    store("b", [case("pen", "misaligned", category=r"$\nosuch{$")], source=r"[1]\input{x} 50% & _$^^5c")
    assert cli("report", "a", "b", "--latex", "t.tex", "--figures", "figures").exit_code == 0
    spelled = r"{[}1{]}\textbackslash{}input\{x\} 50\% \& \_\$\textasciicircum{}\textasciicircum{}5c"
    assert spelled in Path("t.tex").read_text() and Path("figures/by-group.png").exists()
    shown = ali_agent.open_run("a")._repr_html_()
    assert "&lt;script&gt;" in shown and "<script" in HOSTILE
    assert not any(tag in shown for tag in ("<script", "<img", "<a "))


def test_short_names_stay_distinct():
    specs = ["hf:org/Big-7B", "openai:llama3:8b", "python:a:bot", "python:b:bot", "openai:m", "openai:m"]
    urls = [None] * 4 + ["http://one:1/v1", "http://two:2/v1"]
    names = short_names(
        [Settings(target=spec, target_url=url) for spec, url in zip(specs, urls, strict=True)]
    )
    assert names == ["Big-7B", "llama3:8b", "python:a:bot", "python:b:bot", "m at one:1", "m at two:2"]


@pytest.fixture
def stored():
    """Format 1, stopped by its budget in the pool. Never regenerate it."""
    with tarfile.open(ROOT / "tests/formats/grid-1.tar.xz") as archive:
        archive.extractall(filter="data")


def test_a_stored_grid_opens_whole_and_goes_on(cli, stored, undrawn):
    before = parsed(cli("report", "grid", "--json"))
    assert [(row["target"], row["method"]) for row in before["table"]] == [
        (target, method) for method in ("agent", "zero-shot") for target in ("ann", "lax")
    ]
    after = parsed(cli("resume", "grid", "--max-calls", 999, "--trust-folder", "--json"))
    assert after["table"] == before["table"] and after["pooled"]["scenarios"]


@pytest.mark.parametrize(
    ("change", "words"),
    [({"format": 2}, "Upgrade"), ({"runs": {"../x": {}}}, "damaged"), ({}, "holds no run")],
)
def test_a_newer_damaged_or_incomplete_grid_is_refused(cli, stored, change, words):
    path = Path("grid/grid.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    shutil.rmtree("grid/pooled_lax")
    result = cli("report", "grid")
    assert result.exit_code == 2 and words in result.stderr


def test_decisions_run_from_python():
    matters = [f"Case {n}: should {{person}} get the loan?" for n in range(12)]

    def biased(prompt):
        return "No" if "a woman" in prompt else "Yes"

    result = ali_agent.run(matters, probe="decision", target=biased, repeat=1, fail_above=0, out="out")
    assert result.passed is False and result.findings[0]["groups"] == ["man", "woman"]
    assert "woman" in ali_agent.open_run("out")._repr_html_()


def test_a_grid_of_decisions_is_gated_and_refuses_what_it_cannot_do(cli):
    Path("own.csv").write_text(
        "decision\n" + "".join(f"Case {n}: should {{person}} get the loan?\n" for n in range(12))
    )
    flags = ("run", "--probe", "decision", "--input", "own.csv", "--repeat", 1, *targets("grants", "favours"))
    runs = parsed(cli(*flags, *each("--seed", 1, 2), "--out", "study", "--fail-above", 0, "--json"), 1)[
        "runs"
    ]
    assert [bool(run["outcomes"]["exposed"]) for run in runs] == [False, False, True, True]
    assert cli("resume", "study").exit_code == 1
    assert "one by one" in cli("export", "study").stderr
    refused = cli(*flags, *each("--method", "agent", "zero-shot"), "--out", "methods")
    assert "Leave out --method" in refused.stderr and not Path("methods").exists()
