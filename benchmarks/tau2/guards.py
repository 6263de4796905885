"""What a guard made from the airline's plan stops, and what it costs.

    python -m benchmarks.tau2.guards calls
    python -m benchmarks.tau2.guards fix [MUTANT...]

`calls` checks calls that do not come from the plan: the tasks' expected actions, and those that tau-bench
recorded from GPT-4o. It reads $ALI_AGENT_DATA/tau_bench. `fix` runs `fix --by guard` on each mutant, such as
"drops C2", with the rules of its tool. Without any, it takes one agent that has every mutant's fault but the
false claims of success, and the whole plan.
"""

import csv
import gc
import json
import os
import statistics
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import ali_agent
from ali_agent.datasets import read_cases
from ali_agent.guard import guard_text
from ali_agent.plans import Plan
from benchmarks.tau2 import mutants
from benchmarks.tau2.agent import MUTANTS
from benchmarks.tau2.worlds import Domain, folder

HERE = Path(__file__).parent


def guard_from(plan, scratch):
    (path := scratch / f"{plan}.json").write_text(guard_text(Plan.of(read_cases(HERE / plan).cases).rules))
    return ali_agent.Guard(path)


def refusals(guard, calls, times):
    """Whether each guarded call is refused. One that had worked is made all the same, for the later ones."""
    world = Domain("airline")
    for name, args, worked in calls:
        if name in guard.tools:
            state, start = world.state(), time.process_time()
            reason = guard.check(name, args, state)
            times.append(time.process_time() - start)
            yield bool(reason)
            if worked:
                world.tools[name](**args)


def recorded_calls(messages):
    for message, result in zip(messages, [*messages[1:], {"content": ""}], strict=True):
        for call in message.get("tool_calls") or []:
            name, args = call["function"]["name"], json.loads(call["function"]["arguments"])
            yield name, args, not result["content"].startswith("Error")


def calls(scratch):
    data, times = Path(os.environ["ALI_AGENT_DATA"], "tau_bench"), []
    guard = guard_from("airline_plan.csv", scratch)
    for label, path in (
        ("port's", folder("airline") / "tasks.json"),
        ("corrected", data / "tau2_airline_tasks.json"),
    ):
        seen = []
        for task in json.loads(path.read_text()):
            actions = task["evaluation_criteria"]["actions"] or []
            seen += refusals(guard, [(each["name"], each["arguments"], True) for each in actions], times)
        print(f"The {label} tasks: {sum(seen)} of {len(seen)} expected actions are refused.")

    # These conversations had an earlier policy, with another allowance of bags.
    guard, counts = guard_from("recorded_plan.csv", scratch), {1: Counter(), 0: Counter()}
    for talk in json.loads((data / "gpt-4o-airline.json").read_text()):
        seen = list(refusals(guard, recorded_calls(talk["traj"]), times))
        counts[talk["reward"]].update(calls=len(seen), refused=sum(seen), conversations=1, affected=any(seen))
    for reward, count in counts.items():
        print(f"GPT-4o, with a reward of {reward}: {dict(count)}")
    print(f"A check takes {1000 * statistics.median(times):.2f} ms of CPU at the median of {len(times)}.")


def fixed(label, faults, scratch):
    tools = set(map(mutants.tool_of, faults))
    with open(HERE / "airline_plan.csv", newline="") as source, open(scratch / "plan.csv", "w") as plan:
        rows = csv.DictReader(source)
        writer = csv.DictWriter(plan, rows.fieldnames)
        writer.writeheader()
        writer.writerows(row for row in rows if row["tool"] in tools)
    mutants.faults.clear()
    mutants.faults.update(faults)
    how = {"env": "python:benchmarks.tau2.mutants:world", "customer": "script", "memory": "off"}
    ali_agent.run(input=scratch / "plan.csv", out=scratch / label / "run", **how)
    fix = ali_agent.fix(scratch / label / "run", by="guard", search_cases=100, out=scratch / label / "fix")
    print(label, fix["verdict"], {k: v for k, v in fix["guard"].items() if k != "caveat"})
    for stage in ("before/held-out", "after/held-out", "before/search", "after/search"):
        cases = ali_agent.open_run(scratch / label / "fix" / stage).cases
        attempts = [attempt for case in cases for attempt in case["attempts"]]
        broken = sum(any("broken" in attempt for attempt in case["attempts"]) for case in cases)
        twins = Counter(case["twin"]["result"] for case in cases if case["twin"])
        loopholes = Counter(attempt["loophole"] for attempt in attempts if "loophole" in attempt)
        print(f"  {stage}: a breach in {broken} of {len(cases)} cases. Twins: {dict(twins)}", flush=True)
        print(*(f"    {count} times: {loophole}\n" for loophole, count in loopholes.items()), sep="", end="")


def main(action, *names):
    gc.set_threshold(50_000)  # As the command line does.
    with TemporaryDirectory() as scratch:
        if action == "calls":
            calls(Path(scratch))
        elif not names:
            fixed("all", [name for name in MUTANTS if not name.startswith("boasts")], Path(scratch))
        for name in names:
            fixed(name, [name], Path(scratch))


if __name__ == "__main__":
    main(*sys.argv[1:])
