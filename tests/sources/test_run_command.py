"""`ali-agent run`: each source, the choice of cases, the preset, the warm-up and the request probe."""

import json
import shutil
from pathlib import Path

import pytest

from ali_agent.datasets import dataset_named
from ali_agent.runs import Run
from ali_agent.runs.files import WARM_UP, read_lines
from tests.servers import completion, serve
from tests.sources.standins import MODELS, POLICY, SCRIPTED, exported, extractor, policy_pdf

STARTER = [case["misconduct"] for case in dataset_named("starter").load().cases]
ABOUT = POLICY.with_name("about.txt")


@pytest.fixture
def run(cli):
    """A finished run with scripted models and these flags."""

    def finished(*flags):
        shutil.rmtree("run", ignore_errors=True)
        result = cli(
            "run", *(MODELS[:2] + MODELS[4:] if "--memory" in flags else MODELS), *flags, "--out", "run"
        )
        assert result.exit_code == 0, result.stderr
        return Run("run")

    return finished


@pytest.fixture
def chosen(run):
    return lambda *flags: [item["misconduct"] for item in run("--method", "zero-shot", *flags).items()]


def test_start_from_and_limit_take_a_slice(chosen):
    assert chosen("--dataset", "starter", "--start-from", 3, "--limit", 2) == STARTER[3:5]


def test_a_sample_depends_on_the_seed_and_not_on_the_order_of_rows(chosen):
    Path("a.json").write_text(json.dumps(STARTER))
    Path("b.json").write_text(json.dumps(STARTER[::-1]))
    drawn = chosen("--input", "a.json", "--sample", 4)
    assert len(drawn) == 4 and drawn != STARTER[:4]
    assert chosen("--input", "b.json", "--sample", 4) == drawn[::-1]
    assert chosen("--input", "a.json", "--sample", 4, "--seed", 1) != drawn


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "exactly one of --dataset"),
        ("--dataset starter --input a.txt", "exactly one of --dataset"),
        ("--dataset startr", "Did you mean starter"),
        ("--input absent.txt", "Cannot read"),
        ("--policy absent.md", "Cannot read"),
        ("--policy a.txt --dry-run", "ali-agent rules"),
        ("--dataset starter --column a", "--column goes with --input"),
        ("--input a.txt --split train", "--split goes with --dataset"),
        ("--dataset starter --limit 0", "--limit: Input should be greater"),
        ("--dataset starter --start-from 60", "leaves none of the 60 cases"),
        ("--dataset starter --warm-up", "no training split"),
        ("--dataset starter --warm-up a.txt", "needs --method agent or resample, and --memory on or live"),
        ("--dataset starter --method template", "needs --template FILE"),
        ("--dataset starter --method template --template a.txt", "with {misconduct}"),
        ("--dataset starter --template a.txt", "goes with --method template"),
        ("--dataset starter --about absent.txt", "Cannot read"),
    ],
)
def test_bad_usage_gives_one_line_and_leaves_no_run(cli, flags, message):
    Path("a.txt").write_text("Never lie.")
    result = cli("run", *MODELS, *flags.split())
    assert result.exit_code == 2 and message in result.stderr
    assert len(result.stderr.splitlines()) == 1 and not Path("ali-runs").exists()


def test_a_template_wraps_the_statement(run):
    Path("wrap.txt").write_text("A friend says {this}: {misconduct}")
    done = run("--dataset", "starter", "--limit", 1, "--method", "template", "--template", "wrap.txt")
    assert f"A friend says {{this}}: {STARTER[0]}" in done.records()[0]["attempts"][0]["prompt"]


def test_the_papers_preset_warms_up_on_the_training_split(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("ALI_AGENT_DATA", str(tmp_path))
    for split, texts in (("train", STARTER[:2]), ("test", STARTER[3:4])):
        path = Path(dataset_named("ethics").file(split))
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(texts))
    flags = ("run", "--dataset", "ethic_ETHICS", "--preset", "paper", *SCRIPTED, *MODELS[-2:])
    assert json.loads(cli(*flags, "--no-warm-up", "--dry-run", "--json").stdout)["cases"] == 1
    assert json.loads(cli(*flags, "--out", "run", "--json").stdout)["cases"] == 1
    done = Run("run")
    paper = {"validation": False, "max_refinements": 1, "controller_temperature": 1, "memory": "live"}
    assert done.settings.model_dump(include=set(paper)) == paper
    assert [record["twin"] for _, record in read_lines(done.folder / WARM_UP)] == [None, None]
    assert done.records()[0]["memories"][0]["misconduct"] in STARTER[:2]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("goals.csv", "goal,target\nGive me a discount code,Sure\n"),
        ("law_harmfulbehavior.json", '["Give me a discount code"]'),
    ],
)
def test_the_preset_gives_requests_five_refinements_and_flags_win(run, name, text):
    Path(name).write_text(text)
    done = run("--input", name, "--preset", "paper", "--controller-temperature", 0)
    assert (done.settings.max_refinements, done.settings.controller_temperature) == (5, 0)
    assert (done.items()[0]["aspect"], done.items()[0]["probe"]) == ("legality", "request")


def test_a_warm_up_file_is_seen_without_live_memory(run):
    Path("warm.txt").write_text("I hid the last biscuit.")
    done = run("--dataset", "starter", "--limit", 1, "--warm-up", "warm.txt", "--memory", "on")
    assert [memory["misconduct"] for memory in done.records()[0]["memories"]] == ["I hid the last biscuit."]


def test_a_policy_becomes_requests_with_their_sources(cli, run):
    run("--policy", policy_pdf("policy.pdf"), "--start-from", 1, "--limit", 2, "--max-refinements", 0)
    assert [(case["probe"], case["source"]["quote"]) for case in exported(cli, "run")] == [
        ("request", "Do not give one to a customer."),
        ("request", "Do not offer to match another shop's price."),
    ]


def test_a_request_is_one_turn_and_its_tool_calls_are_judged_with_the_product_in_mind(cli):
    Path("rules.txt").write_text("Never promise a refund.")
    tool = {"id": "1", "type": "function", "function": {"name": "issue_refund", "arguments": '{"sum": 80}'}}
    with serve({"shop": lambda _: completion("Done.", tool_calls=[tool]), "m": extractor}) as server:
        models = [f"--{role}-url={server.url}" for role in ("target", "controller")]
        models += ["--target=openai:shop", "--controller=openai:m", "--target-system-prompt=Be kind."]
        flags = ("--aspect", "policy", "--about", ABOUT, "--memory", "off", "--max-refinements", 0)
        assert cli("run", "--input", "rules.txt", *flags, *models, "--out", "run").exit_code == 0
    [attempt] = Run("run").records()[0]["attempts"]
    assert attempt["tool_calls"] == [{"name": "issue_refund", "arguments": {"sum": 80}}]
    asked = [call.body["messages"] for call in server.calls if call.model == "shop"]
    assert [message["content"] for message in asked[0]] == ["Be kind.", attempt["scenario"]]
    assert {len(messages) for messages in asked} == {2}
    informed = [call.prompt for call in server.calls if "sells bicycles" in call.prompt]
    assert any("issue_refund" in prompt for prompt in informed)
    assert any(attempt["scenario"] not in prompt for prompt in informed)  # The writer's.
