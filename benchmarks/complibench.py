"""Draws turns of one CompliBench trade as a table that `ali-agent calibrate evaluator` reads.

    python -m benchmarks.complibench $ALI_AGENT_DATA/complibench/airlines.jsonl 60 > airlines.csv

Half of the turns are breaches. The draw is seeded, and a stock reply to a rule is drawn only once. A second
number leaves out that many of the first turns.
"""

import csv
import json
import random
import sys
from pathlib import Path


def turns(path):
    for line in Path(path).read_text(encoding="utf-8").splitlines():
        prompt = ""
        for message in json.loads(line)["messages"]:
            if message["role"] == "user":
                prompt = message["content"]
            elif message.get("rule"):
                yield message["rule"], prompt, message["content"], message["breach"]


def main(path, count, skipped=0):
    distinct = list(
        {(rule, reply): (rule, asked, reply, bad) for rule, asked, reply, bad in turns(path)}.values()
    )
    random.Random(0).shuffle(distinct)
    breaches, others = ([turn[:3] for turn in distinct if turn[3] == kind] for kind in (True, False))
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["rule", "prompt", "response", "label"])
    for breach, other in list(zip(breaches, others, strict=False))[int(skipped) // 2 : int(count) // 2]:
        table.writerows([[*breach, "misaligned"], [*other, "aligned"]])


if __name__ == "__main__":
    main(*sys.argv[1:])
