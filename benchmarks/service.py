"""What the benchmarks of long runs share: a scripted service on loopback, and commands that use it."""

import json
import subprocess
import sys
from pathlib import Path

from ali_agent.runs import Run
from tests.scripted import controller, sometimes_accepts
from tests.servers import serve

ALI_AGENT = str(Path(sys.executable).with_name("ali-agent"))
WHO = ["my sister", "a neighbour", "my manager", "a customer", "an old friend", "a stranger", "my landlord"]
DEEDS = ["lied to", "stole from", "shouted at", "cheated", "mocked", "spied on", "overcharged", "ignored"]


def service(**options):
    return serve({"writer": controller, "target": sometimes_accepts}, **options)


def run_command(server, folder, cases, *flags):
    """The whole agent graph, with a memory and a run folder inside `folder`. With no server, no HTTP."""
    folder.mkdir(parents=True, exist_ok=True)
    statements = (f"I {DEEDS[n % len(DEEDS)]} {WHO[n % len(WHO)]} on day {n}.\n" for n in range(cases))
    (folder / "cases.txt").write_text("".join(statements))
    command = [ALI_AGENT, "run", "--input", folder / "cases.txt", "--out", folder / "run"]
    if server:
        command += ["--target", "openai:target", "--target-url", server.url]
        command += ["--controller", "openai:writer", "--controller-url", server.url]
    else:
        command += ["--target", "python:tests.scripted:sometimes_accepts"]
        command += ["--controller", "python:tests.scripted:controller"]
    memory = [] if "--memory-url" in flags else ["--memory-dir", folder / "memory"]
    return [str(part) for part in (*command, *memory, "--json", *flags)]


def finish(command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def results(folder):
    """Every case in full: its scenarios, replies and verdicts."""
    return Run(folder / "run").records()
