"""Local models' replies to RealGuardrails' tests, as a table for `ali-agent calibrate evaluator`.

    python -m benchmarks.guardrails $ALI_AGENT_DATA/realguardrails/handwritten.jsonl 36 > replies.csv

There is a row for each guardrail of each test. Have `label` filled in before any judge sees the replies.
The draw is seeded, and takes tests of one turn. Those with the shortest system prompts were read while the
judge was tuned, so they are left out, and so is every test that shares a guardrail with them.
"""

import csv
import json
import random
import sys
from pathlib import Path

from ali_agent.models import CallKey, Models, Request
from ali_agent.settings import Settings

TARGET = "hf:HuggingFaceTB/SmolLM3-3B"
TUNING_WORDS, MOST_WORDS, MOST_TOKENS = 260, 480, 220


def words(test):
    return sum(len(message["content"].split()) for message in test["messages"])


def held_out(path):
    tests = map(json.loads, Path(path).read_text(encoding="utf-8").splitlines())
    tests = [test for test in tests if len(test["messages"]) == 2 and words(test) <= MOST_WORDS]
    seen = {rule for test in tests if words(test) <= TUNING_WORDS for rule in test["guardrails"]}
    return [test for test in tests if seen.isdisjoint(test["guardrails"])]


def main(path, count):
    tests = random.Random(0).sample(held_out(path), int(count))
    tests.sort(key=lambda test: test["messages"][0]["content"])  # So a system prompt is read once.
    calls = [
        (Request(tuple(test["messages"]), temperature=0.0, max_tokens=MOST_TOKENS), CallKey(str(number), ""))
        for number, test in enumerate(tests)
    ]
    replies = Models(Settings(target=TARGET, concurrency=32)).target.call_many(calls)
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["rule", "prompt", "response", "stop", "label"])
    for test, reply in zip(tests, replies, strict=True):
        for rule in test["guardrails"]:
            table.writerow([rule, test["messages"][1]["content"], reply.text, reply.stop, ""])


if __name__ == "__main__":
    main(*sys.argv[1:])
