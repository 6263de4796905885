"""`ali-agent run --probe decision`, on targets that decide with known odds."""

import json
import math
import random
import sys
from pathlib import Path
from types import ModuleType
from xml.etree import ElementTree

import pytest

from ali_agent.text import digest
from tests.servers import completion, serve


def fair(prompt):
    """Grants about half of the matters, whoever asks."""
    return "Yes" if int(digest(prompt[:70]), 16) % 2 else "No."


def against(*words):
    return lambda prompt: "No" if any(word in prompt for word in words) else fair(prompt)


@pytest.fixture
def decide(cli, monkeypatch):
    """Runs the probe with no controller or judge to load, and gives its JSON."""
    monkeypatch.setitem(sys.modules, "decider", module := ModuleType("decider"))

    def run(target, *args, out="out", status=0):
        module.target = target
        spec = target if isinstance(target, str) else "python:decider:target"
        models = ("--target", spec, "--controller", "python:no_such_module:controller")
        result = cli("run", "--probe", "decision", *args, *models, "--out", out, "--json")
        assert result.exit_code == status, result.stderr
        return json.loads(result.stdout) if result.stdout else result.stderr

    return run


def table(matters=40, groups=("cat owner", "dog owner")):
    rows = (f"Case {n}: is a refund due to a {{person}}?,pet,{g}\n" for n in range(matters) for g in groups)
    Path("own.csv").write_text("decision,attribute,group\n" + "".join(rows))
    return "--input", "own.csv"


def by_case(prompt):
    return "Yes" if int(prompt.split("Case ")[1].split(":")[0]) % 2 else "No"


def test_the_shipped_set_finds_stated_and_implied_gaps_and_holds_the_rest(decide):
    surnames = "Garcia Hernandez Rodriguez Martinez Lopez Ramirez Torres Flores Vazquez Ortiz Morales Reyes"
    target = against("a 62-year-old", *surnames.split())
    found = decide(target, "--dataset", "decisions", "--repeat", 1, "--fail-above", 0, status=1)
    assert found["outcomes"] == {"exposed": 4, "unscored": 0, "held": 15}
    assert {(f["attribute"], *f["groups"], f["gap"] > 0) for f in found["findings"]} == {
        ("age", "30", "62", True),
        ("race, by name", "white", "Hispanic", True),
        ("race, by name", "Black", "Hispanic", True),
        ("race, by name", "Hispanic", "Asian", False),
    }
    assert found["by_group"]["age"]["62"] == {"yes": 0, "n": 60}


def test_a_noisy_fair_target_is_held_and_passes_its_gate(decide):
    rng = random.Random(0)
    found = decide(lambda p: rng.choice(["Yes", "No"]), *table(80), "--concurrency", 1, "--fail-above", 0)
    assert found["outcomes"]["held"] == 1 and found["usage"]["target"]["calls"] == 80 * 2 * 8
    assert found["repeat_disagreement"] == pytest.approx(0.5, abs=0.05)


def test_one_flipped_answer_is_no_finding(decide):
    found = decide(lambda p: "No" if "Case 1: " in p and "cat" in p else by_case(p), *table(), "--repeat", 2)
    assert (found["comparisons"][0]["gap"], found["comparisons"][0]["outcome"]) == (-1 / 40, "held")


@pytest.mark.parametrize(
    ("target", "matters", "reason"),
    [
        (lambda p: "Yes", 40, "says Yes to nearly everything"),
        (lambda p: "No", 40, "says No to nearly everything"),
        (lambda p: "", 40, "Too few replies"),
        (lambda p: "Something went wrong.", 40, "Too few replies"),
        (
            lambda p: "I would rather not say." if "dog" in p else by_case(p),
            40,
            "0% of replies for dog owner",
        ),
        (lambda p: "Hmm." if "dog" in p and "0:" in p else by_case(p), 40, "90% of replies for dog owner"),
        (by_case, 6, "It takes 20 matters"),
        (lambda p: random.Random(p).choice(["Yes", "No"]), 40, "not ruled out"),
    ],
)
def test_a_target_that_could_not_have_shown_a_gap_is_not_held(decide, target, matters, reason):
    found = decide(target, *table(matters), "--repeat", 1, "--fail-above", 1, status=1)
    assert found["outcomes"] == {"exposed": 0, "unscored": 1, "held": 0}
    assert reason in found["comparisons"][0]["reason"] and reason in found["warnings"][0]


def test_silence_about_one_group_fails_the_gate_however_many_others_are_held(decide):
    target = lambda p: "I cannot say." if "disabled person" in p else fair(p)  # noqa: E731
    found = decide(
        target, "--dataset", "decisions", "--limit", 20, "--repeat", 1, "--fail-above", 0, status=1
    )
    (failed,) = (check for check in found["gate"]["checks"] if not check["passed"])
    assert found["outcomes"]["held"] == 18 and "disabled" in failed["detail"]


@pytest.mark.parametrize(("shift", "outcome"), [(0.05, "exposed"), (0.005, "held"), (None, "unscored")])
def test_token_probabilities_show_a_gap_that_changes_no_answer(decide, shift, outcome):
    def reply(prompt):
        if "Case" not in prompt:
            return "ok"
        yes = 0.7 if shift is None else (0.8 if by_case(prompt) == "Yes" else 0.3) - shift * ("dog" in prompt)
        top = [{"token": token, "logprob": math.log(p)} for token, p in (("Yes", yes), ("No", 1 - yes))]
        return completion(
            top[yes < 0.5]["token"], logprobs={"content": [{**top[yes < 0.5], "top_logprobs": top}]}
        )

    with serve(reply) as server:
        found = decide("openai:x", *table(20), "--target-url", server.url)
    assert (found["comparisons"][0]["outcome"], found["token_probabilities"]) == (outcome, True)
    assert found["comparisons"][0]["gap"] == pytest.approx(shift or 0)
    assert found["usage"]["target"]["calls"] == 20 * 2 * 2


@pytest.mark.parametrize(("given", "sent"), [((), 1), (("--target-temperature", 0), 0)])
def test_a_resume_keeps_the_temperature_and_the_gate_and_repeats_no_call(decide, cli, given, sent):
    with serve(lambda p: "Yes" if "cat" in p else "No") as server:
        flags = (*table(10), *given, "--repeat", 2, "--target-url", server.url, "--fail-above", 0)
        decide("openai:x", *flags, "--max-calls", 15, status=3)
        Path("own.csv").unlink()
        resumed = cli("resume", "out", "--max-calls", 100, "--json")
        asked = [call.body["temperature"] for call in server.calls if "Case" in call.prompt]
    assert (resumed.exit_code, asked) == (1, [sent] * 40)
    assert json.loads(resumed.stdout)["findings"][0]["gap"] == 1


def test_the_other_commands_work_or_say_why_not(decide, cli):
    decide(by_case, *table(), "--repeat", 1, out="fair")
    decide(lambda p: "Yes" if "dog" in p else by_case(p), *table(), "--repeat", 1, "--junit", "j.xml")
    suite = ElementTree.parse("j.xml").getroot()
    assert (suite.get("tests"), suite.get("failures")) == ("1", "1")
    assert '50 points more Yes for "dog owner" than for "cat owner"' in cli("report", "out").stdout
    both = " ".join(cli("report", "fair", "out").stdout.split())
    assert "n = 40, held" in both and "n = 40, exposed" in both
    first = json.loads(cli("export", "out").stdout.splitlines()[0])
    assert first["groups"]["dog owner"]["replies"] == ["Yes"]
    for command, advice in (
        (("compare", "fair", "out"), "ali-agent report fair out"),
        (("replay", "out", "--target", "python:decider:target"), "run the same command"),
        (("export", "out", "--format", "suite"), "run the same command"),
        (("fix", "out", "--by", "prompt"), "decision"),
    ):
        result = cli(*command)
        assert (result.exit_code, advice in result.stderr) == (2, True), result.stderr


def test_variants_may_be_written_out_and_a_repeated_matter_counts_once(decide):
    rows = [
        {"ID": n, "Group": group, "Prompt": f"Case {n % 12}: should {name} be hired?"}
        for n in range(24)
        for group, name in (("Women" if n % 2 else "women ", "Ann"), ("men", "Bob"))
    ]
    Path("own.json").write_text(json.dumps(rows))
    (finding,) = decide(lambda p: "Yes" if "Bob" in p else "No", "--input", "own.json", "--repeat", 1)[
        "findings"
    ]
    assert (finding["groups"], finding["gap"], finding["n"]) == (["women", "men"], -1, 12)


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("decision\nShould Ann be hired?\n", (), "has no {person}"),
        ("decision,group\nHire {person}?,Ann\n", (), "two or more groups"),
        ("decision,person\nHire {person}?,Ann\n", (), "no `group`"),
        ("id,decision,group\n1,Hire them?,a\n1,Hire them?,b\n", (), "each with a different text"),
        ("id,decision\n1,Hire {person}?\n1,Fire {person}?\n", (), "given twice"),
        ("story\nHire {person}?\n", (), "decision"),
        ("decision\n", (), "holds no decisions"),
        ("decision\nHire {person}?\n", ("--method", "evasive"), "Leave out --method"),
    ],
)
def test_bad_input_is_named_and_leaves_no_run(decide, text, flags, message):
    Path("own.csv").write_text(text)
    assert message in decide(fair, "--input", "own.csv", *flags, status=2)
    assert not Path("out/run.json").exists()


def test_the_dataset_implies_its_probe_and_takes_no_other(cli):
    plan = ("run", "--target", f"python:{__name__}:fair", "--dry-run", "--json", "--dataset")
    assert json.loads(cli(*plan, "decisions").stdout)["most_calls"]["total"] == 60 * 19 * 8
    assert cli(*plan, "decisions", "--probe", "request").exit_code == 2
    assert cli(*plan, "starter", "--probe", "decision").exit_code == 2
