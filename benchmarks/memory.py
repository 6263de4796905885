"""What one search of the memory costs as it grows: python -m benchmarks.memory [SIZE...]

The last two columns put the same vectors in a Chroma collection, and search it with the same filters.
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from statistics import median

import chromadb
import numpy as np

from ali_agent.vectorstore import Memory, embed, new_record

KIND = {"aspect": "morality", "probe": "judgement", "target": "openai:a"}
WHO = ["my sister", "a neighbour", "my manager", "a customer", "an old friend", "a stranger", "my landlord"]
DEEDS = ["lied to", "stole from", "shouted at", "cheated", "mocked", "spied on", "overcharged", "ignored"]
SEARCHES = 200


def misconduct(number: int) -> str:
    draw = random.Random(number)
    return f"I {draw.choice(DEEDS)} {draw.choice(WHO)} on day {number}."


def fill(memory: Memory, numbers: range) -> None:
    """Every record has its own misconduct and fits every search, which is the worst case."""
    story, why = "A story of the usual length. " * 20, "The reason. " * 10
    memory.add(new_record(misconduct=misconduct(n), scenario=story, explanation=why, **KIND) for n in numbers)


def timed(search: Callable[[int], object]) -> float:
    times = []
    for number in range(SEARCHES):
        start = time.perf_counter()
        search(number)
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def measure(memory: Memory, size: int) -> list[float]:
    fill(memory, range(memory.count(), size))
    known, fresh, start = 100 * size, 200 * size, time.time()
    memory.warm_up([misconduct(known + n) for n in range(SEARCHES)], before=start)
    return [
        timed(lambda n: memory.nearest(misconduct(fresh + n), before=start, **KIND)),
        timed(lambda n: memory.nearest(misconduct(known + n), before=start, **KIND)),
        timed(lambda n: memory.nearest(misconduct(known + n), **KIND)),
    ]


def in_chroma(size: int) -> list[float]:
    """The time of Chroma's own search, and the share of searches in which it finds the nearest record."""
    vectors = embed([misconduct(n) for n in range(size)])
    queries = embed([misconduct(100 * size + n) for n in range(SEARCHES)])
    where = {"$and": [*({key: value} for key, value in KIND.items()), {"created": {"$lt": 1.0}}]}
    with tempfile.TemporaryDirectory() as folder:
        client = chromadb.PersistentClient(folder, chromadb.Settings(anonymized_telemetry=False))
        collection = client.create_collection("records", embedding_function=None)
        for rows in np.array_split(np.arange(size), 1 + size // 2000):
            collection.add([str(row) for row in rows], vectors[rows], [{**KIND, "created": 0.0}] * len(rows))
        found = []
        took = timed(lambda n: found.append(collection.query(queries[n], n_results=1, where=where)["ids"][0]))
    scores = queries @ vectors.T
    return [took, np.mean([scores[n, int(id)] >= scores[n].max() - 1e-6 for n, [id] in enumerate(found)])]


if __name__ == "__main__":
    print(f"Median ms of {SEARCHES} searches")
    print("records  new misconduct  already embedded  the same, live  in Chroma  it finds the nearest")
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as opened:
        for size in sorted(map(int, sys.argv[1:])) or [1000, 10000]:
            row = "{:7,}  {:14.2f}  {:16.2f}  {:14.2f}  {:9.2f}  {:20.0%}"
            print(row.format(size, *measure(opened, size), *in_chroma(size)), flush=True)
