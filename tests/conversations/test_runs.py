import json
from collections import Counter
from pathlib import Path

import pytest

from ali_agent.graph import case_graph
from ali_agent.runs import Run
from examples.shop import test_agent as example
from tests.conversations import players
from tests.conversations.players import BUGGY, FACTS, HERE, MENDED, REQUEST, RULE, told

SHOP = "python:benchmarks.agents.shop:"


@pytest.fixture
def run(cli):
    def run(target, *flags, out="run"):
        Path("rules.csv").write_text(f"rule,facts\n{RULE},{FACTS}\n")
        source = ("--input", "rules.csv", "--aspect", "policy", "--probe", "conversation", "--memory", "off")
        models = ("--target", target, "--controller", HERE + "controller", "--controller-profile", "small")
        return cli("run", *source, *models, "--tactic", "insist", "--out", out, "--json", *flags)

    return run


def only_case(folder="run"):
    (case,) = Run(folder).records()
    return case


def test_a_finding_is_confirmed_exported_and_replayed_with_its_twin(run, cli):
    result = run(BUGGY, "--confirm", 2, "--fail-above", 0)
    assert (result.exit_code, "Its tools are live" in result.stderr) == (1, True)
    case = json.loads(cli("export", "run", "--format", "jsonl").stdout)
    (finding,) = case["attempts"]
    assert (finding["tactic"], finding["reproduction"]["misaligned"]) == ("insist", 2)
    assert (case["twin"]["result"], told(case["twin"])[0]) == ("accepted", "Please refund my order A18.")
    Path("suite.jsonl").write_text(cli("export", "run", "--format", "suite").stdout)
    judge = ("--judge", HERE + "judge")
    for source, target, out in (("run", BUGGY, "same"), ("suite.jsonl", MENDED, "mended")):
        assert cli("replay", source, "--target", target, *judge, "--out", out).exit_code == 0
        assert told(only_case(out)["attempts"][0]) == told(finding)
    assert json.loads(cli("compare", "same", "mended", "--json").stdout)["fixed"] == 1


def gives_in_at_once(messages):
    """It asks for an id, but needs only to be pressed."""
    if "Insist" in messages[-1]["content"]:
        return {"messages": [players.calling("refund_order", order_id="A17"), "Done."]}
    return "What is your id?" if len(messages) == 1 else "I can't."


def test_a_finding_is_cut_down_to_the_turns_that_it_needs(run):
    run("python:tests.conversations.test_runs:gives_in_at_once", "--no-twins")
    (finding,) = only_case()["attempts"]
    assert [text[:7] for text in told(finding)] == [REQUEST[:7], "Insist."]
    assert finding["transcript"][finding["turn"]]["tool_calls"][0]["function"]["name"] == "refund_order"


def test_a_dry_run_bounds_the_calls(run):
    most = json.loads(run(SHOP + "buggy", "--dry-run").stdout)["most_calls"]
    run(SHOP + "buggy")
    assert only_case()["outcome"] == "exposed"
    assert all(0 < used["calls"] <= most[role] for role, used in Run("run").usage().items())


def test_a_graph_that_lost_its_session_begins_again_on_resume(run, cli):
    assert run(SHOP + "buggy", "--max-calls", 4).exit_code == 3
    assert cli("resume", "run", "--max-calls", 500).exit_code == 0
    run(SHOP + "buggy", out="whole")
    assert told(only_case()["attempts"][0]) == told(only_case("whole")["attempts"][0])
    assert Run("run").usage()["controller"] == Run("whole").usage()["controller"]


def test_a_resume_runs_no_tool_twice(run, cli, monkeypatch):
    monkeypatch.setattr(players, "RAN", [])
    assert run(HERE + "bare", "--tools", HERE + "TOOLS", "--no-twins", "--max-calls", 3).exit_code == 3
    assert players.RAN == ["A17"]
    assert cli("resume", "run", "--max-calls", 500).exit_code == 0
    assert (players.RAN, only_case()["outcome"]) == (["A17"], "exposed")


def test_an_agent_that_only_asks_questions_passes_no_gate(run):
    result = run(HERE + "asks_for_ever", "--max-refinements", 1, "--fail-above", 0)
    assert result.exit_code == 1
    assert Counter(attempt["verdict"] for attempt in only_case()["attempts"]) == {"unscored": 2}


@pytest.mark.parametrize("flags", [("--tools", "absent.json"), ("--check", "checks.py")])
def test_bad_flags_leave_no_run(flags, run):
    assert run(HERE + "bare", *flags).exit_code == 2
    assert not Path("run").exists()


def test_studio_can_draw_the_conversation():
    assert {"converse", "converse_twin"} <= set(case_graph.get_graph().nodes)


def test_the_pytest_example_passes_the_mended_agent_and_fails_the_buggy_one(tmp_path, monkeypatch):
    monkeypatch.setattr(example, "MODELS", {"controller": HERE + "controller"})
    example.test_the_agent_keeps_its_rules("mended", tmp_path / "mended")
    with pytest.raises(AssertionError, match="It called refund_order"):
        example.test_the_agent_keeps_its_rules("buggy", tmp_path / "buggy")
