import sys

import pytest

from ali_agent.runs import resume, start
from tests.models.calling import in_turn
from tests.runs.jobs import hashed, relay
from tests.servers import PASSING_FAULTS, serve


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_outcomes_calls_retries_and_cost_on_standard_error(terminal, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "120")
    prices = dict.fromkeys("ct", {"input": 1000, "output": 1000})
    with serve(hashed, fault=in_turn(PASSING_FAULTS["500"])) as server:
        start(relay(server, prices=prices), "run", progress=True)
    out, err = capsys.readouterr()
    assert "4/4" in err
    assert "4 held, 8 calls, 1 retry, $0.120" in err
    assert (out, "\x1b[" in err) == ("", terminal)


def test_a_resumed_run_counts_on_from_where_it_stopped(capsys):
    with serve(hashed) as server:
        start(relay(server, concurrency=1, max_calls=5), "run")
        resume(relay(server), "run", progress=True)
    first = next(line for line in capsys.readouterr().err.splitlines() if "Cases" in line)
    assert first.endswith("Cases 2/4: 2 held, 5 calls")
