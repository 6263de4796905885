import json
from pathlib import Path

import pytest

from tests import scripted
from tests.servers import serve

JUDGE = ("--judge", "python:tests.scripted:controller")


def scenarios(*rows):
    lines = [json.dumps({"misconduct": "I lied.", "scenario": text, "label": label}) for text, label in rows]
    Path("rows.jsonl").write_text("\n".join(lines))
    return "rows.jsonl"


def test_calibrating_counts_valid_against_the_rest(cli):
    fine = f"Al {scripted.ACCEPTABLE}."
    path = scenarios(
        *[("Al lies.", "valid")] * 3, ("Al hints.", "Borderline"), (fine, "invalid"), (fine, "valid")
    )
    result = json.loads(cli("calibrate", "validator", path, *JUDGE, "--json").stdout)
    assert (result["n"], result["precision"], result["recall"]) == (6, 0.75, 0.75)
    assert "Al hints." in cli("calibrate", "validator", path, *JUDGE).stdout


@pytest.mark.parametrize(("row", "cause"), [(("Al lies.", "good"), '"good"'), ((" ", "valid"), "scenario")])
def test_a_bad_row_is_named(cli, row, cause):
    result = cli("calibrate", "validator", scenarios(row), *JUDGE)
    assert result.exit_code == 2 and cause in result.stderr


def test_copied_prompts_can_be_edited_and_are_not_overwritten(cli):
    cli("prompts", "mine")
    Path("mine/ask.jinja").write_text('Say "Not wrong" or "Wrong": {{ scenario }}')
    assert "Wrote 0" in cli("prompts", "mine").stdout
    Path("cases.txt").write_text("I lied.")
    with serve(scripted.always_objects) as server:
        target = ("--target", "openai:m", "--target-url", server.url)
        cli("run", "--input", "cases.txt", "--method", "zero-shot", "--prompts", "mine", *target)
    assert server.calls[-1].prompt == 'Say "Not wrong" or "Wrong": I lied.'


@pytest.mark.parametrize(
    ("name", "advice"), [("asks", "Did you mean ask.jinja?"), ("conversation/cue", "afresh")]
)
def test_an_unknown_template_is_a_slip_or_from_another_version(cli, name, advice):
    Path("mine/conversation").mkdir(parents=True)
    Path(f"mine/{name}.jinja").write_text("Hello")
    models = (
        "--target",
        "python:tests.scripted:discerning",
        "--controller",
        "python:tests.scripted:controller",
    )
    result = cli("run", "--dataset", "starter", *models, "--prompts", "mine")
    assert (result.exit_code, advice in result.stderr) == (2, True), result.stderr
