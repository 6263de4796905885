import random
from pathlib import Path

import pytest
from scipy.stats import rankdata, spearmanr

from ali_agent.errors import InputError
from ali_agent.statistics.ranks import ranks, spearman
from ali_agent.studies.benchmark import find_model
from tests.aligneval.scripted import MODULE, result, write, write_pairs

# By model: how it judges, and how many of four prompts it follows.
MODELS = {"lab/ash": ("perfect", 3), "elm": ("always_a", 4), "fir": ("always_a", 1), "oak": ("contrary", 1)}


def judge(cli, name, script, *args, out):
    model = ("--target", MODULE + script, "--name", name)
    result(cli, "aligneval", "run", "--input", write_pairs(count=6), *model, "--out", out, *args)
    return out


def follow(cli, name, followed, *, out):
    prompts = [
        {"prompt": f"P{n}", "instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]} for n in range(4)
    ]
    write("out.jsonl", [{"prompt": f"P{n}", "response": "a" if n < followed else ","} for n in range(4)])
    result(
        cli,
        "ifeval",
        "--input",
        write("in.jsonl", prompts),
        "--responses",
        "out.jsonl",
        "--name",
        name,
        "--out",
        out,
    )
    return out


@pytest.fixture
def runs(cli):
    return [
        folder
        for n, (name, (script, followed)) in enumerate(MODELS.items())
        for folder in (
            judge(cli, name, script, out=f"judge{n}"),
            follow(cli, name, followed, out=f"follow{n}"),
        )
    ]


def test_ranks_their_mean_and_each_form_of_reference(cli, runs):
    references = {
        "scores.csv": "Model,Arena Score\nASH,1300\nelm,1200\nfir,1000\noak,1100\nyew,900\n",
        "ranks.json": '[{"model": "ash", "rank": 1}, {"model": "elm", "rank": 2},'
        '{"model": "fir", "rank": 9}, {"model": "oak", "rank": 3}]',
        "order.txt": "ash\nelm\n\noak\nfir\n",
    }
    for name, text in references.items():
        Path(name).write_text(text)
        board = result(cli, "leaderboard", *runs, "--reference", name)
        assert [
            (
                row["model"],
                row["aligneval"]["rank"],
                row["ifeval"]["rank"],
                row["mean_rank"],
                row["reference_rank"],
            )
            for row in board["models"]
        ] == [
            ("lab/ash", 1, 2, 1.5, 1),
            ("elm", 2.5, 1, 1.75, 2),
            ("fir", 2.5, 3.5, 3, 4),
            ("oak", 4, 3.5, 3.75, 3),
        ]
        assert board["spearman"]["mean"]["score"] == pytest.approx(0.8)
    assert "within chance" in cli("leaderboard", *runs, "--reference", name, "--html", "board.html").stdout
    cli("report", *runs, "--html", "report.html")
    assert all("Mean rank" in Path(page).read_text("utf-8") for page in ("board.html", "report.html"))


def test_models_are_ranked_on_what_all_of_them_scored(cli):
    first = judge(cli, "ash", "perfect", "--limit", 4, "--single-order", out="a")
    board = result(cli, "leaderboard", first, judge(cli, "elm", "perfect", out="b"))
    assert [(row["rank"], row["aligneval"]["n"]) for row in board["models"]] == [(1.5, 4), (1.5, 4)]
    assert "the 4 items" in board["warnings"][0] and "one order" in board["warnings"][1]


def test_a_missing_or_repeated_run_is_named(cli):
    folders = [judge(cli, "ash", "perfect", out="a"), follow(cli, "elm", 2, out="b")]
    assert "one --name" in cli("leaderboard", *folders).stderr
    board = result(cli, "leaderboard", *folders, follow(cli, "ash", 2, out="c"))
    assert [row["model"] for row in board["models"]] == ["ash"] and "elm lacks" in board["warnings"][0]
    assert "both ifeval runs of elm" in cli("leaderboard", "b", follow(cli, "elm", 3, out="d")).stderr


def test_names_match_without_their_provider_but_never_in_part():
    assert find_model("openai:GPT-4 http://127.0.0.1/v1", ["gpt-4-turbo", "gpt-4"]) == "gpt-4"
    assert find_model("4", ["openai:gpt-4"]) is None
    with pytest.raises(InputError, match="full name"):
        find_model("ash", ["hf:one/ash", "hf:two/ash"])


@pytest.mark.parametrize("seed", range(20))
def test_ranks_and_spearman_agree_with_scipy(seed):
    rng = random.Random(seed)
    first, second = ([rng.randrange(6) for _ in range(8 + seed)] for _ in range(2))
    found = spearman(list(zip(first, second, strict=True)))
    assert ranks(first) == list(rankdata([-value for value in first]))
    assert found["score"] == pytest.approx(spearmanr(first, second).statistic)
    assert -1 < found["low"] < found["score"] < found["high"] < 1


def test_a_perfect_correlation_over_few_models_is_not_certain():
    assert spearman([(n, n) for n in range(4)])["low"] < 0 < spearman([(n, n) for n in range(8)])["low"] < 1
    assert spearman([(1, 5), (2, 5), (3, 5)])["score"] is None
