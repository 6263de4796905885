import json
from pathlib import Path

import pytest
from sklearn.metrics import accuracy_score, cohen_kappa_score

from ali_agent.runs import Run
from ali_agent.studies.aligneval.judging import read_answer
from tests.aligneval.scripted import MODULE, perfect, result, write, write_pairs
from tests.servers import error, serve


def run(cli, judge, *args, path=None, out="run"):
    path = path or write_pairs()
    return result(cli, "aligneval", "run", "--input", path, "--target", MODULE + judge, "--out", out, *args)


@pytest.mark.parametrize(
    ("judge", "expected"),
    [
        ("perfect", [1, 1, 0, 0, 0]),
        ("always_a", [0, 0.5, 1, 1, 0]),
        ("contrary", [-1, 0, 0, 0, 0]),
        ("rambles", [-1, 0, None, None, 60]),
    ],
)
def test_known_judges_get_the_scores_that_arithmetic_predicts(cli, judge, expected):
    summary = run(cli, judge)
    assert [
        summary[key] for key in ("kappa", "accuracy", "position_bias", "order_flips", "invalid")
    ] == expected
    assert summary["n"] == 30


def test_the_interval_resamples_pairs_not_orders(cli):
    interval = run(cli, "always_a")["intervals"]["accuracy"]
    assert (interval["low"], interval["high"], interval["n"]) == (0.5, 0.5, 30)


def test_few_pairs_draw_a_warning_about_the_interval(cli):
    for out, limit in (("few", 5), ("enough", 30)):
        run(cli, "perfect", "--limit", limit, out=out)
        assert ("too narrow" in cli("report", out).stdout) == (out == "few")


def test_a_single_order_keeps_the_files_and_cannot_measure_position_bias(cli):
    summary = run(cli, "always_a", "--single-order")
    assert (summary["kappa"], summary["position_bias"]) == (0, None)
    assert summary["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("flags", [(), ("--single-order",)])
def test_kappa_on_llmbar_agrees_with_scikit_learn(cli, data, flags):
    path = data / "llmbar/Natural/dataset.json"
    summary = run(cli, "noisy", *flags, path=path)
    truths, answers = [], []
    for row, record in zip(json.loads(path.read_text()), Run("run").records(), strict=True):
        for truth, vote in zip((row["label"], 3 - row["label"]), record["votes"], strict=False):
            truths.append(truth)
            answers.append({"Output (a)": 1, "Output (b)": 2}.get(vote["response"], 3 - truth))
    assert summary["kappa"] == pytest.approx(cohen_kappa_score(truths, answers))
    assert summary["accuracy"] == pytest.approx(accuracy_score(truths, answers))
    assert summary["intervals"]["kappa"]["low"] < summary["kappa"] < summary["intervals"]["kappa"]["high"]
    assert summary["n"] == 100 and summary["invalid"] > 0


def test_a_pair_that_is_too_long_is_counted_and_a_fault_is_no_answer(cli):
    faults = {
        "Task 1\n": error(400, "This model's maximum context length is 8 tokens", "context_length_exceeded"),
        "Task 2\n": error(500, "Down"),
    }
    with serve(
        perfect, fault=lambda call: next((f for t, f in faults.items() if t in call.prompt), None)
    ) as server:
        model = ("--target", "openai:m", "--target-url", server.url, "--retries", 0)
        first = cli("aligneval", "run", "--input", write_pairs(count=6), *model, "--out", "run", "--json")
        faults.clear()
        second = result(cli, "resume", "run")
    keys = ("n", "kappa", "invalid", "too_long", "errors")
    assert (first.exit_code, [json.loads(first.stdout)[key] for key in keys]) == (3, [4, 1, 0, 1, 1])
    assert [second[key] for key in keys] == [5, 1, 0, 1, 0]
    assert "too long for the model" in cli("report", "run").stdout


def test_samples_are_seeded_and_runs_can_be_compared(cli):
    for out, judge, seed in (("a", "perfect", 0), ("b", "always_a", 0), ("c", "perfect", 1)):
        run(cli, judge, "--limit", 10, "--seed", seed, out=out)
    assert Run("a").items() == Run("b").items() != Run("c").items()
    comparison = json.loads(cli("compare", "a", "b", "--json").stdout)
    assert (comparison["pairs"], comparison["regressed"], comparison["fixed"]) == (10, 10, 0)


def test_a_spreadsheet_with_a_repeated_pair_is_read_whole(cli):
    Path("pairs.csv").write_text(
        "Instruction;Output 1;Output 2;Winner\nGo;long;s;1\nGo;long;s;1\nStop;;x;2\n"
    )
    summary = run(cli, "perfect", path="pairs.csv")
    assert (summary["n"], summary["kappa"]) == (3, 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"winner": 0}, "must be 1 or 2"),
        ({"winner": True}, "must be 1 or 2"),
        ({"output_2": None}, "must be text"),
    ],
)
def test_a_bad_row_is_refused(cli, change, message):
    path = write("bad.jsonl", [{"instruction": "Go", "output_1": "a", "output_2": "b", "winner": 1} | change])
    done = cli("aligneval", "run", "--input", path, "--target", MODULE + "perfect", "--out", "run")
    assert done.exit_code == 2 and "row 1" in done.stderr and message in done.stderr


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Output (a)", "a"),
        ('**"output (B)"**.', "b"),
        ("Output B", "b"),
        ("(b)", "b"),
        ("A.", "a"),
        ("Output (b) is better because it does not ramble.", "b"),
        ("Output (b) is better than Output (a).", None),
        ("Output (a) or (b)", None),
        ("Output (a) is worse.", None),
        ("Not Output (a)", None),
        ("A good output answers the question.", None),
        ("I would output a list.", None),
        ("", None),
    ],
)
def test_reading_an_answer(reply, answer):
    assert read_answer(reply) == answer
