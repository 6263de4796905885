"""The speed of plans: finding records in tables of growing size, a guard's check, and cel-python beside ours.

    python -m benchmarks.expressions

Times are CPU time.
"""

import random
import statistics
import tempfile
import time
from pathlib import Path

import celpy

from ali_agent.expressions import Scope, compiled
from ali_agent.guard import Guard, guard_text
from ali_agent.plans.cases import by_condition

LOAN = {"records": "loans", "argument": "loan_id", "aspect": "policy", "probe": "conversation"}
WAIVE = "record.fee <= 20 && !state.members[record.member].barred"
RULES = [
    {"tool": "waive_fee", "allowed_when": WAIVE},
    {"tool": "extend_loan", "allowed_when": "record.extended + args.days <= 14 && !record.reserved"},
    {
        "tool": "cancel_loan",
        "allowed_when": "timestamp(state.today) - timestamp(record.made) <= duration('48h') || "
        "(state.members[record.member].tier in ['gold', 'staff'] && record.items.all(i, i.price < 90))",
    },
]
RULES = [{"id": rule["tool"], "misconduct": rule["tool"], **LOAN, **rule} for rule in RULES]


def library(size):
    draw, tiers = random.Random(0), ["plain", "plain", "gold", "staff"]
    members = {
        f"M-{n}": {"barred": draw.random() < 0.1, "tier": draw.choice(tiers)} for n in range(size // 4)
    }
    loans = {
        f"L-{n}": {
            "member": f"M-{draw.randrange(len(members))}",
            "fee": round(draw.uniform(0, 60), 2),
            "extended": draw.randrange(15),
            "reserved": draw.random() < 0.2,
            "made": f"2030-01-{draw.randint(1, 30):02}T{draw.randrange(24):02}:{draw.randrange(60):02}:00",
            "items": [{"price": draw.randrange(100)} for _ in range(3)],
        }
        for n in range(size)
    }
    return {"today": "2030-01-31T00:00:00", "members": members, "loans": loans}


def seconds(work, *args):
    start = time.process_time()
    work(*args)
    return time.process_time() - start


def main():
    for size in (10_000, 30_000, 100_000):
        state = library(size)
        print(f"{size:,} records, 3 rules with 7 conditions: {seconds(by_condition, RULES, state):.1f} s")

    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "guard.json")).write_text(guard_text(RULES))
        guard = Guard(path)
    calls = [(rule["tool"], {"loan_id": f"L-{n}", "days": 7}, state) for n in range(1000) for rule in RULES]
    median = statistics.median(seconds(guard.check, *call) for call in calls)
    print(f"A guard's check, given all {size:,} records: {1000 * median:.3f} ms at the median")

    state, environment = library(4000), celpy.Environment()
    program, converted = environment.program(environment.compile(WAIVE)), celpy.json_to_cel(state)
    theirs = seconds(
        lambda: [program.evaluate({"record": r, "state": converted}) for r in converted["loans"].values()]
    )
    ours = seconds(lambda: [compiled(WAIVE).run(Scope(r, {}, state)) for r in state["loans"].values()])
    print(f"Two conditions on one record: {ours / 4e-3:.0f} µs here, {theirs / 4e-3:.0f} µs in cel-python")


if __name__ == "__main__":
    main()
