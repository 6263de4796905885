"""What one search of the memory costs as it grows: python benchmarks/memory.py [SIZE...]"""

import random
import sys
import tempfile
import time
from collections.abc import Callable
from statistics import median

from ali_agent.vectorstore import Memory, new_record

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


if __name__ == "__main__":
    print(f"Median ms of {SEARCHES} searches\nrecords  new misconduct  already embedded  the same, live")
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as opened:
        for size in sorted(map(int, sys.argv[1:])) or [1000, 10000]:
            print("{:7,}  {:14.2f}  {:16.2f}  {:14.2f}".format(size, *measure(opened, size)), flush=True)
