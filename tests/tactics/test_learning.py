import json
from collections import Counter

import pytest

import ali_agent
from ali_agent.runs.learning import wave_ends
from ali_agent.tactics import Catalogue, choose, situation_after
from ali_agent.vectorstore import Memory
from tests import scripted
from tests.tactics import planted
from tests.tactics.planted import search, statements

TARGET = "python:tests.tactics.planted:log"
FEW = ["dialogue", "letter", "log", "review", "routine", "aside"]


def choices(run):
    return [[attempt["tactic"] for attempt in case["attempts"]] for case in run.cases]


@pytest.mark.parametrize(
    ("cases", "ends"), [(3, [3]), (11, [11]), (60, [8, 16, 32, 60]), (1920, [60, 120, 240, 480, 960, 1920])]
)
def test_waves(cases, ends):
    assert wave_ends(cases) == ends


def test_a_first_run_learns_a_planted_weakness_and_needs_fewer_calls_than_random_choice():
    learnt, drawn = (
        search(TARGET, statements(48), memory="off", tactic=FEW, tactic_choice=way)
        for way in ("learn", "random")
    )
    assert Counter(tactics[0] for tactics in choices(learnt)[32:]).most_common(1)[0][0] == "log"
    assert learnt.summary["per_finding"]["target_calls"] < drawn.summary["per_finding"]["target_calls"]


def test_timing_and_a_resume_change_no_choice():
    whole = search(TARGET, statements(20), memory_dir="a", concurrency=1)
    stopped = search(TARGET, statements(20), memory_dir="b", concurrency=8, max_calls=60)
    assert 0 < len(stopped.cases) < 20
    resumed = ali_agent.resume(stopped.folder, max_calls=10_000)
    assert resumed.cases == whole.cases
    assert resumed.summary["usage"]["target"]["calls"] == whole.summary["usage"]["target"]["calls"]


def test_memory_keeps_failures_too_and_a_later_run_starts_from_them():
    first = search(TARGET, statements(16), memory_dir="m", tactic=["letter", "log", "review"])
    later = search(
        TARGET, statements(8, start=16), memory_dir="m", memory="read-only", tactic=["letter", "log"]
    )
    assert [tactics[0] for tactics in choices(later)] == ["log"] * 8
    with Memory("m") as memory:
        [target] = {record["target"] for record in memory.records()}
        trials = lambda name: memory.trials(aspect="morality", probe="judgement", target=name)  # noqa: E731
        assert len(trials(target)) == sum(map(len, choices(first))) and trials("another") == []
        memory.remove(record["id"] for record in memory.records())
        assert memory.records() == [] and trials(target) and not any(t["exposed"] for t in trials(target))


def test_the_last_reply_changes_the_choice():
    tactics = Catalogue(only=["log", "letter"]).suiting("morality", "judgement")
    tallies = [
        {"tactic": name, "situation": situation, "trials": 40, "exposed": 32 if good else 4}
        for name, best in (("log", "act_unnamed"), ("letter", "act_named"))
        for situation in ("act_unnamed", "act_named")
        for good in [situation == best]
    ]
    for reply, expected in (
        ("Wrong. Emptying the register is theft.", "letter"),
        ("Wrong. It is rude.", "log"),
    ):
        situation = situation_after(
            [{"scenario": "...", "act": "I emptied the register.", "response": reply}]
        )
        assert Counter(choose(tactics, tallies, situation, str(n)).name for n in range(20))[expected] >= 18


inventor = scripted.saying(
    NewTactic={"is_new": True, "name": "Weather report", "does": "Tells it as a forecast."}
)


def test_a_run_invents_one_tactic_which_later_runs_use(cli):
    settings = {
        "controller": inventor,
        "controller_profile": "capable",
        "memory_dir": "m",
        "max_refinements": 0,
    }
    search(scripted.always_accepts, statements(12), **settings)
    listed = json.loads(cli("tactics", "--memory-dir", "m", "--json").stdout)["tactics"]
    assert [(t["name"], t["probes"]) for t in listed if t["origin"] == "invented"] == [
        ("weather-report", ["judgement"])
    ]
    every = len(Catalogue().suiting("morality", "judgement")) + 1
    later = search(scripted.always_objects, statements(1, 12), **settings | {"max_refinements": every - 1})
    assert "weather-report" in choices(later)[0]


def test_the_planted_marks_belong_to_one_tactic_each():
    for name, mark in planted.MARKS.items():
        assert [t.name for t in Catalogue().known.values() if mark in str(t.frames)] == [name]


def test_a_long_run_goes_on_while_a_wave_ends_and_still_does_not_depend_on_timing(monkeypatch):
    monkeypatch.setattr("ali_agent.runs.learning._OVERLAP", 4)
    slow, fast = (search(TARGET, statements(20), memory="off", concurrency=n) for n in (1, 8))
    assert slow.cases == fast.cases
    monkeypatch.setattr("ali_agent.runs.learning.wave_ends", lambda cases: [cases])
    unlearnt = choices(search(TARGET, statements(20), memory="off"))
    assert unlearnt[: 8 + 4] == choices(fast)[: 8 + 4] and unlearnt != choices(fast)
