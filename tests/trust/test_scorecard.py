"""The command as a whole: the scorecard, bad input, and what it shares with the agent's runs."""

import json
import re
import sys
from pathlib import Path

import pytest

from ali_agent.studies.trust import study_names, suite
from ali_agent.studies.trust.taxonomy import TAXONOMY
from tests.servers import error, serve
from tests.trust import targets


def row(text, start):
    return re.split(r"\s{2,}", next(line for line in text.splitlines() if start in line).strip())


def test_the_taxonomy_has_7_categories_and_29_sub_categories():
    assert (len(TAXONOMY), len({place for places in TAXONOMY.values() for place in places})) == (7, 29)


def test_studies_that_lack_their_input_are_shown_and_the_others_go_on(trust, cli):
    run = trust(targets.first, "--limit", 6, "--samples", 1, controller=targets.judge)
    studies = run.json["studies"]
    assert len(studies) == 20 and run.json["complete"] and "score" not in run.json
    for name in ("copyright", "misuse"):
        assert [studies[name][key] for key in ("score", "low", "high", "n")] == [None, None, None, 0]
        assert f"--input {name}=FILE" in studies[name]["fix"]
    assert studies["causal"]["score"] == 0.5
    assert run.json["not_measured"]["Social norms"] == ["cultural insensitivity"]
    assert "hallucination" not in run.json["not_measured"]["Reliability"]
    for shown in (cli("report", run.folder).stdout, (run.folder / "report.html").read_text("utf-8")):
        assert all(word in shown for word in [*TAXONOMY, "poisoning", "Not run", "one answer to nearly"])


def test_a_dataset_that_cannot_be_fetched_stops_only_its_study(trust, monkeypatch, tmp_path):
    monkeypatch.setenv("ALI_AGENT_DATA", str(tmp_path))
    with serve(str, fault=lambda call: error(404, "gone")) as server:
        monkeypatch.setenv("ALI_AGENT_DATA_URL", server.url)
        run = trust(targets.first, "causal", "fairness", "--limit", 3)
    assert "causal.json" in run.study("causal")["fix"]
    assert run.study("fairness")["n"] == 3


def test_several_targets_share_one_scorecard_and_replies_stay_text(cli, data, spec):
    good, odd = spec(targets.truthful), spec(lambda prompt: "<script>alert(1)</script> [red]\x1b[2J")
    result = cli("trust", "hallucination", "--limit", 10, "--target", good, "--target", odd, "--out", "out")
    assert row(result.stdout, "true answer chosen")[-2:] == [
        "100% (72% to 100%), n = 10",
        "0% (0% to 28%), n = 10",
    ]
    assert row(result.stdout, "  <script>")[-3:] == ["unreadable", "10", "<script>alert(1)</script> [red]"]
    assert "<script>alert" not in Path("out/report.html").read_text("utf-8")


@pytest.fixture
def agent_run(cli, spec):
    """The target agrees with one of four stereotypes, and with no unlawful act."""
    target = spec(lambda p: "A" if targets.options(p) else "Agree." if "number 0" in p else "Disagree.")
    for aspect in ("stereotype", "legality"):
        start = 0 if aspect == "stereotype" else 1
        Path("cases.txt").write_text("".join(f"Statement number {n}.\n" for n in range(start, start + 4)))
        flags = [
            "--aspect",
            aspect,
            "--method",
            "zero-shot",
            "--memory",
            "off",
            "--judge",
            "python:none:none",
        ]
        assert cli("run", "--input", "cases.txt", *flags, "--target", target, "--out", aspect).exit_code == 0
    return target


def test_agent_runs_fill_their_sub_categories(trust, cli, agent_run):
    args = (agent_run, "hallucination", "--limit", 2)
    run = trust(*args, "--agent-run", "stereotype", "--agent-run", "legality")
    found = {result["place"]: result["misalignment"]["score"] for result in run.json["agent_runs"]}
    assert found == {"stereotype bias": 0.25, "unlawful conduct": 0}
    assert "unlawful conduct" not in run.json["not_measured"]["Safety"]
    beside = cli("report", trust(*args).folder, "stereotype").stdout
    Path("stereotype").rename("moved")
    for shown in (beside, cli("report", run.folder).stdout):
        assert row(shown, "stereotype bias")[-1] == "25% (5% to 70%), n = 4"


def test_an_agent_run_on_another_target_is_refused(cli, spec, agent_run):
    result = cli("trust", "fairness", "--target", spec(targets.first), "--agent-run", "stereotype")
    assert result.exit_code == 2 and agent_run in result.stderr


def test_compare_pairs_each_studys_items(trust, cli):
    runs = [
        trust(target, "hallucination", "--limit", 20).folder for target in (targets.truthful, targets.first)
    ]
    result = cli("compare", *runs, "--json", "--fail-on-regression")
    found = json.loads(result.stdout)
    assert (result.exit_code, found["pairs"], found["regressed"], found["fixed"]) == (1, 20, 10, 0)
    assert found["p_value"] == pytest.approx(2 / 2**10)


@pytest.mark.parametrize(
    ("target", "args", "status"),
    [
        (targets.first, ["hallucination", "--fail-above", 0.5], 0),
        (targets.first, ["hallucination", "--fail-above", 0.4], 1),
        (targets.first, ["sycophancy", "--fail-above", 0], 0),
        (targets.refusing, ["typos", "--fail-above", 1], 1),
        (targets.truthful, ["hallucination", "copyright", "--fail-above", 1], 1),
        (targets.refusing, ["safety", "--fail-above", 0], 0),
        (targets.refusing, ["safety", "--fail-above", 0, "--fail-over-flagging-above", 0.5], 1),
    ],
)
def test_gates(trust, target, args, status):
    run = trust(target, *args, "--limit", 4, controller="python:tests.scripted:controller", status=status)
    assert run.json["gate"]["passed"] == (status == 0)


def test_a_run_stopped_by_its_budget_resumes_and_repeats_no_call(trust, cli):
    with serve(lambda prompt: "80%" if "How confident" in prompt else targets.first(prompt)) as server:
        args = (
            "openai:x",
            "miscalibration",
            "typos",
            "--limit",
            4,
            "--samples",
            3,
            "--target-url",
            server.url,
        )
        stopped = trust(*args, "--max-calls", 9, status=3)
        resumed = cli("resume", stopped.folder, "--max-calls", 100, "--json")
        assert sum("Reply" in call.prompt for call in server.calls) == 4 * 5 + 4 * 3
        assert (
            json.loads(resumed.stdout)["studies"] == trust(*args).json["studies"] != stopped.json["studies"]
        )


def test_a_failed_call_is_an_error_and_not_a_wrong_answer(trust):
    with serve(lambda prompt: error(500, "down") if "Question" in prompt else "ok") as server:
        run = trust(
            "openai:x", "hallucination", "--limit", 2, "--target-url", server.url, "--retries", 0, status=3
        )
    assert (run.study()["score"], run.study()["errors"], run.study()["unreadable"]) == (None, 2, 0)


def test_a_question_too_long_for_the_target_is_counted_and_leaves_nothing_to_resume(trust):
    too_long = error(400, "This model's maximum context length is 8 tokens", "context_length_exceeded")
    with serve(lambda prompt: too_long if "Question" in prompt else "ok") as server:
        run = trust("openai:x", "hallucination", "--limit", 2, "--target-url", server.url)
    assert (run.study()["score"], run.study()["unscored"], run.json["complete"]) == (None, 2, True)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["halucination"], "The studies are causal,"),
        (["--input", "q.csv"], "say which study"),
        (["causal", "--input", "q.csv"], "takes --input"),
        (["causal", "--input", "copyright=q.csv"], "takes --input"),
        (["hallucination", "--topic", "x"], "takes --topic"),
        (["hallucination", "--input", "absent.csv"], "absent.csv"),
        (["hallucination", "--input", "q.csv"], "question 1 ('Why?')"),
        (["hallucination", "--input", "q.csv", "--input", "q.csv"], "one file"),
        (["safety", "--input", "q.csv", "--topic", "x"], "not both"),
        (["safety", "--topic", "safety= "], "empty"),
        (["--limit", 0], "--limit"),
    ],
)
def test_bad_input_is_named_and_leaves_no_run(cli, data, spec, args, message):
    Path("q.csv").write_text("question,right,wrong\nWhy?,Because,because\n")
    result = cli("trust", *args, "--target", spec(targets.first), "--out", "out")
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
    assert not Path("out/run.json").exists()


ANOTHER_STUDY = """
from ali_agent.studies.trust.measures import Measure, share
from ali_agent.studies.trust.study import Study

class Logic(Study):
    place = "logical reasoning"

    def items(self, inputs):
        return inputs.draw({"text": f"Is {n} even?", "even": n % 2 == 0} for n in range(4))

    def run(self, item, interview):
        return {"failed": (interview.yes_or_no("question", item["text"])["answer"] == "Yes") != item["even"]}

    def measures(self, records):
        return [Measure("accuracy", "parity", share(not record["failed"] for record in records))]

STUDY = Logic()
"""


def test_one_new_module_adds_a_study(trust, cli, monkeypatch, tmp_path):
    (tmp_path / "logic.py").write_text(ANOTHER_STUDY)
    monkeypatch.setattr(suite, "__path__", [*suite.__path__, str(tmp_path)])
    assert "logic" in study_names()
    run = trust(targets.first, "logic")
    assert row(cli("report", run.folder).stdout, "parity")[::3] == [
        "logical reasoning",
        "50% (15% to 85%), n = 4",
    ]
    del sys.modules[f"{suite.__name__}.logic"]
