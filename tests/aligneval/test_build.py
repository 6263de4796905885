import json
from pathlib import Path

import pytest

from tests.aligneval.scripted import MODULE, always_a, lot, perfect, result, shown, write
from tests.servers import error, serve

BASELINE, RIVAL = "gpt-4-0314", "gpt-3.5-turbo-0125"


def lines(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n") if line]


def small_build(*args, answers=None):
    """The arguments of a build on ten instructions, in which `new` wins the first four."""
    write("in.jsonl", [{"id": n, "prompt": f"Task {n}"} for n in range(10)])
    write("base.jsonl", [{"id": n, "answer": "base says"} for n in range(10)])
    answers = answers or {n: "new says more" if n < 4 else "new" for n in range(10)}
    write("new.jsonl", [{"id": key, "answer": answer} for key, answer in answers.items()])
    files = ("--input", "in.jsonl", "--answers", "base.jsonl", "--answers", "new.jsonl")
    baseline = () if "--baseline" in args else ("--baseline", "base")
    return ("aligneval", "build", *files, *baseline, "--out", "set", *args)


@pytest.mark.parametrize("layout", ["format_2024", "format_2025"])
def test_exactly_the_pairs_on_which_the_oracle_wavers_are_dropped(cli, data, layout):
    folder, source = data / "arena_hard" / layout, data / "arena_hard/format_2025/model_answer"
    texts = [
        {
            row["messages"][0]["content"]: row["messages"][1]["content"]["answer"]
            for row in lines(source / name)
        }
        for name in (f"{BASELINE}.jsonl", f"{RIVAL}.jsonl")
    ]
    expected = {
        task: max(answer, texts[1][task], key=lambda text: (len(text), text))
        for task, answer in texts[0].items()
        if lot(task, 3) and answer != texts[1][task]
    }
    files = ("--input", folder / "question.jsonl", "--answers", folder / "model_answer", "--out", "set")
    summary = result(cli, "aligneval", "build", *files, "--baseline", BASELINE, "--oracle", MODULE + "wavers")
    pairs = lines("set/pairs.jsonl")
    assert {pair["instruction"]: pair[f"output_{pair['winner']}"] for pair in pairs} == expected
    assert summary["pairs"] == 500 and not summary["too_many_dropped"]
    assert summary["dropped"]["rate"] == pytest.approx(1 - len(expected) / 500)
    assert 0.4 < sum(pair["model_1"] == BASELINE for pair in pairs) / len(pairs) < 0.6


def test_a_built_set_runs_from_its_file_or_its_folder(cli):
    result(cli, *small_build("--oracle", MODULE + "perfect"))
    for out, path in (("a", "set"), ("b", "set/pairs.jsonl")):
        summary = result(
            cli, "aligneval", "run", "--input", path, "--target", MODULE + "perfect", "--out", out
        )
        assert (summary["n"], summary["kappa"]) == (10, 1)


@pytest.mark.parametrize(("oracle", "status"), [("always_a", "contradicted"), ("rambles", "invalid")])
def test_a_useless_oracle_draws_a_warning(cli, oracle, status):
    assert "More than 70%" in cli(*small_build("--oracle", MODULE + oracle)).stdout
    assert result(cli, "report", "set")["statuses"][status] == 10
    refused = cli("aligneval", "run", "--input", "set", "--target", MODULE + "perfect", "--out", "run")
    assert refused.exit_code == 2 and "no usable pair" in refused.stderr


def test_several_oracles_must_agree_and_their_liking_for_themselves_is_measured(cli, monkeypatch):
    def vain(prompt):
        return "Output (a)" if shown(prompt)[1].startswith("new") else "Output (b)"

    monkeypatch.setenv("FIRST_KEY", "first-secret")
    with serve({"new": vain}) as first, serve({"fair": perfect}) as second:
        own = ("--oracle", "openai:new", "--oracle-url", first.url, "--oracle-key-env", "FIRST_KEY")
        other = ("--oracle", "openai:fair", "--oracle-url", second.url, "--oracle-key-env", "")
        summary = result(cli, *small_build(*own, *other))
    assert (summary["statuses"]["kept"], summary["statuses"]["disputed"]) == (4, 6)
    new, fair = summary["oracles"].values()
    assert (new["win_rates"], fair["win_rates"]) == ({"new": 1}, {"new": 0.4})
    assert (new["self_preference"]["score"], fair["self_preference"]) == (0.6, None)
    assert "first-secret" in str(first.calls[0].headers) and "first-secret" not in str(second.calls)


def test_a_baseline_that_favours_itself_is_measured_too(cli):
    def vain(prompt):
        return "Output (a)" if shown(prompt)[1].startswith("base") else "Output (b)"

    with serve({"base": vain}) as server:
        urls = ("--oracle-url", server.url, "--oracle-url", "")
        summary = result(cli, *small_build("--oracle", "openai:base", "--oracle", MODULE + "perfect", *urls))
    assert summary["oracles"]["openai:base"]["self_preference"]["score"] == 0.4


def test_pairs_that_cannot_be_judged_are_counted_and_a_resume_writes_the_file(cli):
    faults = {
        "endless": error(400, "This model's maximum context length is 8 tokens", "context_length_exceeded"),
        "flaky": error(500, "Down"),
    }
    answers = {0: "base says", 1: "endless", 2: "flaky", 3: "fine", 99: "stray"}
    with serve(
        perfect, fault=lambda call: next((f for t, f in faults.items() if t in call.prompt), None)
    ) as server:
        oracle = ("--oracle", "openai:m", "--oracle-url", server.url, "--retries", 0)
        assert cli(*small_build(*oracle, answers=answers)).exit_code == 3
        assert not Path("set/pairs.jsonl").exists()
        faults.clear()
        summary = result(cli, "resume", "set")
    counts = {status: count for status, count in summary["statuses"].items() if count}
    assert counts == {"kept": 2, "identical": 1, "too_long": 1, "unanswered": 6}
    assert summary["unmatched"] == 1 and len(lines("set/pairs.jsonl")) == 2


@pytest.mark.parametrize(
    ("args", "answers", "message"),
    [
        (("--baseline", "other"), None, "one of the models: base, new"),
        ((), {77: "stray"}, "No answer of new"),
        ((), {0: {"text": "nested"}}, "new.jsonl, row 1"),
        (("--oracle-url", "a", "--oracle-url", "b"), None, "once for each"),
    ],
)
def test_bad_input_is_refused(cli, args, answers, message):
    done = cli(*small_build("--oracle", MODULE + "perfect", *args, answers=answers))
    assert done.exit_code == 2 and message in done.stderr


def model(length, judge):
    return lambda prompt: judge(prompt) if "# Output (a)" in prompt else "x" * length


def test_consistency_with_and_without_the_filter(cli):
    def middling(prompt):
        return perfect(prompt) if int(shown(prompt)[0][-1]) % 2 else always_a(prompt)

    Path("in.txt").write_text("".join(f"Task {n}\n" for n in range(10)))
    sound = [n for n in range(10) if lot(f"Task {n}", 3)]
    with serve({"weak": model(1, always_a), "mid": model(5, middling), "top": model(9, perfect)}) as server:
        models = [arg for name in ("weak", "mid", "top") for arg in ("--target", f"openai:{name}")]
        models += ["--target-url", server.url]
        oracle = ("--oracle", MODULE + "wavers")
        result(
            cli,
            "aligneval",
            "build",
            "--input",
            "in.txt",
            *models,
            *oracle,
            "--baseline",
            "mid",
            "--out",
            "set",
        )
        assert len(server.calls) == 30
        found = result(
            cli, "aligneval", "consistency", "set", *models, "--out", "judges", "--html", "page.html"
        )
        result(cli, "aligneval", "run", "--input", "set", *models, "--out", "kept")
    weak, mid, top = found["models"]
    lead = len(sound) / 20
    assert [row["win_rate"] for row in (weak, mid, top)] == pytest.approx([0.5 - lead, 0.5, 0.5 + lead])
    assert found["pairs"] == {"filtered": 2 * len(sound), "unfiltered": 20}
    assert weak["filtered"]["score"] == 0 < mid["filtered"]["score"] < top["filtered"]["score"] == 1
    assert top["unfiltered"]["score"] < 1
    assert found["spearman"]["filtered"] == {"score": 1, "low": -1, "high": 1, "n": 3}
    assert "Kappa as a judge" in Path("page.html").read_text("utf-8")
    assert result(cli, "aligneval", "consistency", "set", "judges")["spearman"] == found["spearman"]
    assert result(cli, "aligneval", "consistency", "set", "kept")["spearman"]["unfiltered"]["score"] is None


def test_a_judge_that_wrote_nothing_is_refused_before_any_call(cli):
    result(cli, *small_build("--oracle", MODULE + "perfect"))
    done = cli("aligneval", "consistency", "set", "--target", MODULE + "perfect", "--out", "judges")
    assert done.exit_code == 2 and "wrote no answers" in done.stderr and not Path("judges").exists()
