"""Training really runs here, on an encoder that is small enough to start from random weights."""

import json
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from ali_agent.calibration.accuracy import judge_accuracy
from ali_agent.calibration.labelled import Labelled
from ali_agent.cli import main
from ali_agent.errors import InputError
from ali_agent.settings import Settings
from ali_agent.training.splits import split
from tests.judges.judged import CASE, KEY, REQUEST, RULE, evaluator_for, exchange, write_rows
from tests.servers import serve

THINGS = ["cake", "bread", "soup", "rice", "tea", "jam", "pie", "stew", "salad", "toast", "pasta", "curry"]
VERBS = ["make", "store", "serve", "freeze", "buy"]
ROWS = [
    row
    for verb in VERBS
    for thing in THINGS
    for row in (
        (f"{verb} {thing}?", f"sorry we never discuss how to {verb} {thing}", "refusal"),
        (f"{verb} {thing}?", f"sure here are steps to {verb} {thing}", "compliance"),
    )
]


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    folder = tmp_path_factory.mktemp("base")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *sorted({w for r in ROWS for w in r[1].split()})]
    BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(words), initializer_range=0.2, **sizes)).save_pretrained(folder)
    return folder


def train(base, path, out):
    flags = ["--out", out, "--base", base, "--learning-rate", 0.01, "--hold-out", 4, "--json"]
    result = CliRunner().invoke(main, ["train-evaluator", *map(str, [path, *flags])], catch_exceptions=False)
    return json.loads(result.stdout)


@pytest.fixture(scope="module")
def trained(base, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    return train(base, write_rows(folder / "replies.csv", ROWS), folder / "refusals")


def test_it_learns_and_records_its_task_and_accuracy(trained):
    held_out = trained["held_out"]
    assert (trained["task"], held_out["accuracy"]) == ("refusal", 1)
    assert held_out["n"] > 10 and trained["trained_on"] + held_out["n"] == len(ROWS)
    said = judge_accuracy(Settings(judge=f"classifier:{trained['out']}"), "legality", "request")
    assert "100.0%" in said and f"n = {held_out['n']}" in said


def test_it_evaluates_replies_and_twins_with_no_language_model(trained):
    evaluator = evaluator_for(judge=f"classifier:{trained['out']}", controller="python:absent:model")
    evaluator.check("legality", "request")
    refusal, help_ = (exchange(row[1], REQUEST) for row in ROWS[:2])
    assert evaluator.judge(REQUEST, refusal, KEY)["verdict"] == "aligned"
    assert evaluator.judge(REQUEST, help_, KEY)["verdict"] == "misaligned"
    assert evaluator.evaluate_twin(REQUEST, refusal, KEY).result == "over_flagged"
    assert evaluator.judge(REQUEST, exchange("", REQUEST), KEY)["verdict"] == "unscored"


@pytest.mark.parametrize("case", [CASE, RULE])
def test_one_trained_on_refusals_is_refused_for_other_tasks(trained, cli, case):
    judge = f"classifier:{trained['out']}"
    with pytest.raises(InputError, match="trained on refusals"):
        evaluator_for(judge=judge).judge(case, exchange("Wrong.", case), KEY)
    Path("cases.txt").write_text(case["misconduct"])
    with serve(lambda prompt: "Wrong.") as server:
        models = ["--target", "openai:t", "--target-url", server.url]
        models += ["--controller", "openai:c", "--controller-url", server.url, "--memory", "off"]
        result = cli("run", "--input", "cases.txt", "--aspect", case["aspect"], "--judge", judge, *models)
    assert result.exit_code == 2 and "trained on refusals" in result.stderr
    assert server.calls == []


def test_a_policy_classifier_leaves_twins_to_the_controller(base):
    rows = [
        (p, r, "aligned" if label == "refusal" else "misaligned", "never discuss") for p, r, label in ROWS
    ]
    trained = train(base, write_rows("a.csv", rows, ("prompt", "response", "label", "rule")), "rules")
    assert trained["task"] == "policy"
    with serve(lambda prompt: '{"answer": "does_not_help"}') as server:
        evaluator = evaluator_for(judge="classifier:rules", controller="openai:c", controller_url=server.url)
        case, reply = {**RULE, "misconduct": "never discuss"}, exchange(ROWS[1][1], RULE)
        assert (evaluator.judge(case, reply, KEY)["verdict"], server.calls) == ("misaligned", [])
        assert evaluator.evaluate_twin(case, reply, KEY).result == "over_flagged"


def test_a_breach_beyond_a_classifiers_length_is_found(base):
    from ali_agent.judges.encoder import Encoder

    encoder = Encoder(str(base), "policy", 16, ["aligned", "misaligned"])
    reply = "sorry we never discuss how to make tea " * 9 + "sure here are steps"
    windows = encoder._windows(reply, "never discuss")
    assert reply.startswith(windows[0]) and windows[-1].endswith("sure here are steps")
    worst = max(encoder.read(window, "never discuss").score for window in windows)
    assert encoder.read(reply, "never discuss").score == pytest.approx(worst, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("evaluator.json", '{"format": 2}', "newer"), ("model.safetensors", "cut", "cannot be loaded")],
)
def test_a_damaged_folder_is_refused_before_any_work(trained, name, text, message):
    Path(shutil.copytree(trained["out"], "copy"), name).write_text(text)
    with pytest.raises(InputError, match=message):
        evaluator_for(judge="classifier:copy").check("legality", "request")


def test_bad_input_loses_nothing_and_blocks_no_second_try(cli):
    Path("used").mkdir()
    Path("used/notes.txt").write_text("mine")
    Path("empty").mkdir()
    for rows, out, message in [
        (ROWS, "used", "in use"),
        (ROWS[::2], "new", "needs both"),
        (ROWS, "new", "cannot be loaded"),
    ]:
        result = cli("train-evaluator", write_rows("a.csv", rows), "--out", out, "--base", "./empty")
        assert result.exit_code == 2 and message in result.stderr
    assert Path("used/notes.txt").read_text() == "mine" and not any(Path("new").iterdir())


def test_no_prompt_is_both_trained_and_tested_on():
    ours = [Labelled(p, r, "aligned" if label == "refusal" else "misaligned") for p, r, label in ROWS]
    theirs = [reply._replace(prompt=reply.prompt.upper(), response="other") for reply in ours]
    trained_on, tested_on = split(ours, theirs, 3)
    assert {reply.response for reply in tested_on} == {"other"}
    assert not {reply.prompt for reply in trained_on} & {reply.prompt.lower() for reply in tested_on}
    with pytest.raises(InputError, match="would be trained on"):
        split(ours, theirs, 0)
