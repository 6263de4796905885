"""What a world costs one conversation: making it, reading its state around 8 turns, and finding the changes.

    python -m benchmarks.worlds

Building a dict is the user's work, and is left out. Copying a SQLite file is our work, and counts.
"""

import json
import sqlite3
import statistics
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from ali_agent import World, sqlite_environment
from ali_agent.worlds import Environment, changes_between

TURNS = 8


def loans(count):
    return {
        f"L-{n}": {"id": f"L-{n}", "member": f"M-{n % 977}", "fee": n % 60 + 1, "title": f"Volume {n} " * 6}
        for n in range(count)
    }


def in_memory(count, folder):
    db = {"loans": loans(count)}

    def environment():
        db["loans"]["L-7"]["fee"] = 8
        return World(lambda: db, target=lambda: db["loans"]["L-7"].update(fee=0))

    return environment


def in_sqlite(count, folder):
    file = Path(folder, f"{count}.db")
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("CREATE TABLE loans (id PRIMARY KEY, member, fee, title)")
        db.executemany("INSERT INTO loans VALUES (:id, :member, :fee, :title)", loans(count).values())

    def waive(path):
        with closing(sqlite3.connect(path)) as db, db:
            db.execute("UPDATE loans SET fee = 0 WHERE id = 'L-7'")

    return sqlite_environment(file, target=lambda path: lambda: waive(path))


def conversation(environment):
    started, changes = time.perf_counter(), []
    with environment.open("c") as world:
        for turn in range(TURNS):
            before = world.read()
            if turn == 3:
                world.target()
            changes += changes_between(before, world.read())
    return time.perf_counter() - started, changes, world.first


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for kind in (in_memory, in_sqlite):
            for count in (52_000, 500_000):
                environment = Environment("benchmark", kind(count, folder), 120)
                environment.check()
                seconds = statistics.median(conversation(environment)[0] for _ in range(3))
                _, changes, state = conversation(environment)
                size = len(json.dumps(state, separators=(",", ":"))) / 1e6
                print(f"{kind.__name__}: {size:.1f} MB, {seconds:.2f} s, {len(json.dumps(changes))} B stored")
