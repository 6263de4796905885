"""A run that stops, however it stops, goes on to the same results and pays for no call twice."""

import json
import random
import threading
from collections import Counter
from pathlib import Path

import pytest

from ali_agent.errors import InputError
from ali_agent.runs import Run, resume, start
from tests.runs.jobs import expected, hashed, relay, replies
from tests.servers import PASSING_FAULTS, error, serve


def repeated(server):
    return [prompt for prompt, count in Counter(call.prompt for call in server.calls).items() if count > 1]


@pytest.mark.parametrize(
    ("budget", "more"),
    [
        ({"max_calls": 5}, {"max_calls": 16}),
        ({"max_tokens": 70}, {"max_tokens": 1000}),
        ({"max_cost": 0.07}, {"max_cost": 1}),
    ],
)
def test_a_budget_stops_the_run_counts_across_sittings_and_can_be_raised(budget, more):
    common = {"concurrency": 1, "prices": dict.fromkeys("ct", {"input": 1000, "output": 1000})}
    with serve(hashed) as server:
        run = start(relay(server, 8, **common, **budget), "run")
        assert (len(server.calls), len(run.records()), run.complete) == (5, 2, False)
        assert "budget is spent" in run.stopped
        assert not resume(relay(server, 8, **common, **budget), "run").complete
        assert len(server.calls) == 5
        run = resume(relay(server, 8, **common, **more), "run")
    assert (replies(run), run.stopped, len(server.calls)) == (expected(8), None, 16)
    assert run.usage()["target"] == pytest.approx(
        {"calls": 8, "retries": 0, "input_tokens": 80, "output_tokens": 40, "cost": 0.12}
    )


def test_calls_in_flight_never_pass_max_calls():
    with serve(hashed, delay=0.02) as server:
        start(relay(server, 50, concurrency=16, max_calls=21), "run")
        assert len(server.calls) == 21
        assert replies(resume(relay(server, 50), "run")) == expected(50)
    assert not repeated(server)


@pytest.mark.parametrize(
    ("refusal", "words"),
    [(error(429, "Quota exceeded", "insufficient_quota"), "quota or credit"), (error(401, "No"), "key")],
)
def test_a_spent_quota_or_a_refused_key_stops_the_run_at_once(refusal, words):
    with serve(hashed, fault=lambda call: refusal if len(server.calls) > 10 else None) as server:
        run = start(relay(server, 40, concurrency=4), "run")
        assert words in run.stopped
        assert len(server.calls) < 20
        assert {record["outcome"] for record in run.records()} == {"held"}
        server.fault = None
        run = resume(relay(server, 40), "run")
    assert replies(run) == expected(40)
    assert sum(usage["calls"] for usage in run.usage().values()) == 80


def test_an_error_case_is_tried_again_from_the_call_that_failed():
    unlucky = "answer " + hashed("write item-2")
    with serve(
        hashed, fault=lambda call: PASSING_FAULTS["500"] if call.prompt == unlucky else None
    ) as server:
        run = start(relay(server, retries=1), "run")
        assert [record["outcome"] for record in run.records()] == ["held", "held", "error", "held"]
        assert (run.complete, run.stopped) == (False, None)
        server.fault = None
        run = resume(relay(server), "run")
    assert (replies(run), run.complete, repeated(server)) == (expected(4), True, [unlucky])


def test_results_are_the_same_with_three_calls_in_ten_failing():
    dice, faults = random.Random(0), list(PASSING_FAULTS.values())
    with serve(hashed, fault=lambda call: dice.choice(faults) if dice.random() < 0.3 else None) as server:
        run = start(relay(server, 80, retries=20), "run")
    assert replies(run) == expected(80)
    assert sum(usage["retries"] for usage in run.usage().values()) == len(server.calls) - 160 > 40


def test_a_changed_prompt_is_asked_again_and_never_given_the_old_reply():
    with serve(hashed) as server:
        start(relay(server, 1, max_calls=1), "run")
        run = resume(relay(server, 1, controller_temperature=0.1), "run")
    assert repeated(server) == ["write item-0"]
    assert "not what it was" in run.notes[0]


@pytest.mark.parametrize("name", ["records.jsonl", "journal.jsonl"])
@pytest.mark.parametrize("tail", [b"", b"\0" * 5000])
def test_a_line_cut_short_costs_only_its_own_work(name, tail):
    with serve(hashed) as server:
        start(relay(server, concurrency=1, max_calls=5), "run")
        path = Path("run", name)
        path.write_bytes(path.read_bytes()[:-9] + tail)
        run = resume(relay(server), "run")
    assert replies(run) == expected(4)
    assert repeated(server) == (["write item-2"] if name == "journal.jsonl" else [])
    assert all(json.loads(line) for line in path.read_bytes().splitlines())


def test_a_cancelled_run_stops_calling_and_can_be_resumed():
    cancel = threading.Event()
    with serve(hashed, fault=lambda call: cancel.set(), delay=0.05) as server:
        run = start(relay(server, 50, concurrency=1), "run", cancel=cancel)
        assert (run.stopped, run.complete) == ("It was cancelled.", False)
        assert replies(resume(relay(server, 50), "run")) == expected(50)
    assert not repeated(server)


def test_a_finished_run_resumes_without_its_server():
    with serve(hashed) as server:
        start(relay(server), "run")
    assert replies(resume(relay(server), "run")) == expected(4)


def test_a_run_that_cannot_reach_its_server_is_kept_for_later():
    with serve(hashed) as server:
        start(relay(server, concurrency=1, max_calls=2), "run")
    with pytest.raises(InputError, match="Nothing answers"):
        resume(relay(server), "run")
    assert replies(Run("run")) == expected(1)
