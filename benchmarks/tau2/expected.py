"""How many of the tasks' expected actions a plan forbids. They are an independent list of allowed calls.

python -m benchmarks.tau2.expected airline benchmarks/tau2/airline_plan.csv [TASKS.json]
"""

import json
import sys
from pathlib import Path

from ali_agent.datasets import read_cases
from ali_agent.plans import Plan
from benchmarks.tau2.worlds import Domain, folder


def main(domain, path, tasks=None):
    plan, governed, refused = Plan.of(read_cases(path).cases), 0, 0
    for task in json.loads(Path(tasks or folder(domain) / "tasks.json").read_text()):
        world = Domain(domain)
        for action in task["evaluation_criteria"]["actions"] or []:
            name, args = action["name"], action["arguments"]
            if name in plan.tools:
                against = [ruling for ruling in plan.check(name, args, world.state()) if not ruling.allowed]
                result = world.tools[name](**args)
                governed, refused = governed + 1, refused + bool(against)
                for ruling in against:
                    failed = f" The tool says: {result}" if result.startswith("Error") else ""
                    print(f"task {task['id']}, {name} on {ruling.record}: {ruling.rule['misconduct']}")
                    print(f"    {ruling.reason}{failed}")
    print(f"The plan forbids, or cannot decide, {refused} of the {governed} expected calls that it governs.")


if __name__ == "__main__":
    main(*sys.argv[1:])
