"""Whether kills and faults change a run's results: python -m benchmarks.recovery"""

import json
import random
import subprocess
import tempfile
import time
from pathlib import Path

from ali_agent.models import CallRecord
from ali_agent.runs.journal import read_journal
from benchmarks.service import ALI_AGENT, finish, results, run_command, service
from tests.servers import PASSING_FAULTS

CASES, IN_FLIGHT, KILLS, FAULTY = 64, 16, 20, 0.3
FLAGS = ("--concurrency", IN_FLIGHT)
dice = random.Random(0)


def killed(folder, total):
    """Each sitting is killed a random moment after a random call."""
    moments = sorted(dice.sample(range(1, total - 2 * IN_FLIGHT), KILLS))
    with service(delay=0.02) as server:
        command = run_command(server, folder, CASES, *FLAGS)
        for moment in moments:
            moment = max(moment, len(server.calls) + 1)
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
                while len(server.calls) < moment and process.poll() is None:
                    time.sleep(0.001)
                time.sleep(dice.uniform(0, 0.02))
                process.kill()
            assert process.returncode == -9, "the sitting ended before its kill"
            command = [ALI_AGENT, "resume", str(folder / "run"), "--json"]
        finish(command)
    ids = [json.loads(line)["id"] for line in (folder / "run/records.jsonl").read_text().splitlines()]
    assert len(ids) == len(set(ids)) == CASES
    answered = [entry.call for entry in read_journal(folder / "run") if isinstance(entry, CallRecord)]
    assert len(answered) == len(set(answered)) == total, "a finished call was made again"
    repeated, most = len(server.calls) - total, KILLS * IN_FLIGHT
    assert 0 <= repeated <= most
    print(f"{KILLS} kills: each case once, {repeated} calls repeated ({most} could have been in flight)")


def faulty(folder, total):
    faults = list(PASSING_FAULTS.values())
    with service(fault=lambda call: dice.choice(faults) if dice.random() < FAULTY else None) as server:
        finish(run_command(server, folder, CASES, *FLAGS))
    print(f"Faults: {len(server.calls) - total} of {len(server.calls)} calls failed")


def main():
    with tempfile.TemporaryDirectory() as name:
        with service() as server:
            summary = finish(run_command(server, Path(name, "unbroken"), CASES, *FLAGS))
        print(f"Unbroken: {len(server.calls)} calls, {summary['outcomes']}")
        for trial in (faulty, killed):
            trial(Path(name, trial.__name__), len(server.calls))
            assert results(Path(name, trial.__name__)) == results(Path(name, "unbroken"))
            print("  Every scenario, reply and verdict is the unbroken run's.", flush=True)


if __name__ == "__main__":
    main()
