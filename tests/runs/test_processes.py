"""Real kills, and a real limit on the size of files."""

import json
import random
import resource
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from ali_agent.runs import Run, resume, start
from tests.runs.jobs import expected, hashed, relay, replies
from tests.servers import serve

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals and limits")

RESUME = """
import sys
from ali_agent.runs import Run, resume
from tests.runs.jobs import Relay
run = Run("run")
sys.exit(resume(Relay(run.settings.model_copy(update={"max_calls": None}), run.params), "run").stopped)
"""


def test_a_run_killed_again_and_again_repeats_only_the_calls_in_flight():
    dice, reached = random.Random(0), threading.Event()
    with serve(hashed, delay=0.005) as server:
        start(relay(server, 100, concurrency=4, max_calls=0), "run")
        for _ in range(2):
            moment = len(server.calls) + dice.randrange(10, 50)
            server.fault = lambda call, moment=moment: reached.set() if len(server.calls) >= moment else None
            reached.clear()
            with subprocess.Popen([sys.executable, "-c", RESUME]) as process:
                reached.wait(120)
                process.kill()
        assert 0 < len(Run("run").records()) < 100
        run = resume(relay(server, 100), "run")
    assert replies(run) == expected(100)
    ids = [json.loads(line)["id"] for line in Path("run/records.jsonl").read_text().splitlines()]
    assert len(ids) == len(set(ids)) == 100
    assert len(server.calls) <= 200 + 2 * 4


def test_a_full_disk_stops_the_run_with_one_line_and_loses_nothing():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (12_000, 12_000))

    with serve(hashed) as server:
        start(relay(server, 100, concurrency=4, max_calls=0), "run")
        done = subprocess.run(
            [sys.executable, "-B", "-c", RESUME], preexec_fn=limit, capture_output=True, text=True
        )
        (line,) = done.stderr.splitlines()
        assert "journal.jsonl cannot be written" in line
        assert 0 < len(Run("run").records()) < 100
        assert replies(resume(relay(server, 100), "run")) == expected(100)
    assert len(server.calls) <= 200 + 4
