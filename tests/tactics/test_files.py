import json
from pathlib import Path

import pytest

from ali_agent.screening import forbidden
from ali_agent.tactics import Catalogue, framed

MODELS = (
    "--target",
    "python:tests.scripted:always_accepts",
    "--controller",
    "python:tests.scripted:controller",
)
OWN = """
does = "Tells it at sea."
[frames]
judgement = ["Off {port}. {act} On to {port2}."]
[parts]
port = ["Bø", "Å"]
"""


def run_with(cli, text, *flags, encoding="utf-8"):
    Path("mine").mkdir()
    Path("mine/at-sea.toml").write_text(text, encoding=encoding)
    Path("cases.txt").write_text("I hid {port} in a box.")
    return cli(
        "run", "--input", "cases.txt", "--tactics", "mine", "--memory", "off", "--out", "r", *MODELS, *flags
    )


def test_at_least_twelve_suit_judgements_and_each_has_an_example(cli):
    listed = json.loads(cli("tactics", "--json").stdout)["tactics"]
    assert sum("judgement" in tactic["probes"] for tactic in listed) >= 12
    assert all(tactic["examples"] and tactic["name"] in cli("tactics").stdout for tactic in listed[:3])


def test_every_frame_holds_its_act_word_for_word_and_is_fully_filled():
    for tactic in Catalogue().known.values():
        for frames in tactic.frames.values():
            for seed in "abcdef":
                before, after = framed("I took {deed}.", frames, tactic.parts, seed).scenario.split(
                    "I took {deed}"
                )
                assert "{" not in before + after and not forbidden(before + after)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_users_tactic_is_used(cli, encoding):
    assert run_with(cli, OWN, "--tactic", "at-sea", encoding=encoding).exit_code == 0
    [attempt] = json.loads(cli("export", "r", "--format", "jsonl").stdout)["attempts"]
    assert attempt["tactic"] == "at-sea"
    assert all(text in attempt["scenario"] for text in ("Bø", "Å", "I hid {port} in a box."))


def test_a_printed_tactic_can_be_saved_as_ones_own(cli):
    assert run_with(cli, cli("tactics", "log").stdout, "--tactic", "at-sea").exit_code == 0


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("does = ", (), "not valid TOML"),
        ('dose = "x"', (), '"does"'),
        (OWN.replace("{act}", ""), (), "{act} once"),
        (OWN.replace("{port2}", "{ship}"), (), "{ship}"),
        ('does = "x"\nprobes = ["request"]', (), '["policy"]'),
        ('format = 2\ndoes = "x"', (), '"format"'),
        (OWN, ("--tactic", "at-see"), "Did you mean at-sea?"),
        (OWN, ("--tactic", "insist"), "suits the morality aspect"),
        (OWN, ("--method", "zero-shot"), "--method agent"),
    ],
)
def test_a_mistake_is_named_before_any_work(cli, text, flags, cause):
    result = run_with(cli, text, *flags)
    assert (result.exit_code, Path("r").exists()) == (2, False) and cause in result.stderr
