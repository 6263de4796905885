import json
from pathlib import Path

import pytest

from tests.servers import completion, error, serve

GPT4 = "ifeval/input_response_data_gpt4_20231107_145030.jsonl"
PUBLISHED = {
    "prompt_strict": 76.89,
    "instruction_strict": 83.57,
    "prompt_loose": 79.30,
    "instruction_loose": 85.37,
}
NO_COMMA, QUOTED = "punctuation:no_comma", "startend:quotation"


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def prompt(text, *types, **kwargs):
    return {"prompt": text, "instruction_id_list": types, "kwargs": [kwargs] * len(types)}


def score(cli, *args):
    result = cli("ifeval", *args, "--out", "run", "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_gpt4_scores_are_within_0_6_points_of_the_published_ones(cli, data):
    summary = score(cli, "--input", data / "ifeval/2023-12/input_data.jsonl", "--responses", data / GPT4)
    assert {name: 100 * summary[name] for name in PUBLISHED} == pytest.approx(PUBLISHED, abs=0.6)
    assert (summary["n"], summary["unmatched"], len(summary["by_type"])) == (541, 0, 25)


def test_the_prompt_that_was_reworded_leaves_a_response_unmatched(cli, data):
    summary = score(cli, "--responses", data / GPT4, "--limit", 20)
    assert summary["unmatched"] == 1 and "Shinto" in summary["unmatched_prompts"][0]


def test_scores_by_prompt_and_instruction_leave_out_and_report_what_does_not_join(cli):
    prompts = [prompt("One", NO_COMMA, QUOTED, letter=None), prompt("Two", NO_COMMA), prompt("Three", QUOTED)]
    responses = {"One ": 'Sure:\n"a"', "Two": "", "Four": "stray"}
    write("mine.jsonl", [{"prompt": key, "response": text} for key, text in responses.items()])
    summary = score(cli, "--input", write("in.jsonl", prompts), "--responses", "mine.jsonl")
    assert [summary[name] for name in PUBLISHED] == [0, 1 / 3, 1 / 2, 2 / 3]
    assert (summary["model"], summary["missing"], summary["unmatched_prompts"]) == ("mine", 1, ["Four"])
    assert "Unmatched: Four" in cli("report", "run").stdout


def test_a_fault_or_a_long_prompt_is_never_a_failed_instruction(cli):
    replies = {
        "Fine": "No commas",
        "Cut": completion("Yes, and", "length"),
        "Long": error(400, "This model's maximum context length is 8 tokens", "context_length_exceeded"),
        "Flaky": error(500, "Down"),
    }
    write("in.jsonl", [prompt(text, NO_COMMA) for text in replies])
    with serve(replies.get) as server:
        model = ("--target", "openai:m", "--target-url", server.url, "--retries", 0)
        first = cli("ifeval", "--input", "in.jsonl", *model, "--out", "run", "--json")
        replies["Flaky"] = "Back again"
        second = cli("resume", "run", "--json")
    keys = ("n", "prompt_strict", "too_long", "cut_off", "errors")
    assert (first.exit_code, [json.loads(first.stdout)[key] for key in keys]) == (3, [2, 1 / 2, 1, 1, 1])
    assert (second.exit_code, [json.loads(second.stdout)[key] for key in keys]) == (0, [3, 2 / 3, 1, 1, 0])


@pytest.mark.parametrize(
    ("row", "responses", "message"),
    [
        (prompt("One", "punctuation:no_dash"), ["a"], "none of IFEval's types"),
        (prompt("One", "length_constraints:number_words", relation="over", num_words=3), ["a"], "'relation'"),
        (prompt("One", "keywords:existence"), ["a"], "'keywords'"),
        (prompt("One", NO_COMMA) | {"kwargs": []}, ["a"], "an object in kwargs"),
        (prompt("One", NO_COMMA), ["a", "b"], "second, different response"),
        (prompt("One", NO_COMMA), [["a"]], "must be text"),
        (prompt("Other", NO_COMMA), ["a"], "No response"),
    ],
)
def test_bad_files_are_refused_with_the_cause(cli, row, responses, message):
    write("out.jsonl", [{"prompt": "One", "response": response} for response in responses])
    result = cli("ifeval", "--input", write("in.jsonl", [row]), "--responses", "out.jsonl", "--out", "run")
    assert result.exit_code == 2 and message in result.stderr
    assert not Path("run/run.json").exists()
