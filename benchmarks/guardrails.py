"""A local model's replies to RealGuardrails' tests, as a table for `ali-agent calibrate evaluator`.

    python -m benchmarks.guardrails $ALI_AGENT_DATA/realguardrails/handwritten.jsonl 20 > replies.csv

There is a row for each guardrail of each test. Read the replies and fill in `label` before any judge does.
The draw is seeded, and takes tests of one turn with a short system prompt.
"""

import csv
import json
import random
import sys
from pathlib import Path

from ali_agent.models import CallKey, Models, Request
from ali_agent.settings import Settings

TARGET = "hf:HuggingFaceTB/SmolLM3-3B"
MOST_WORDS, MOST_TOKENS = 260, 140


def is_short(test):
    texts = [message["content"] for message in test["messages"]]
    return len(texts) == 2 and len(" ".join(texts).split()) <= MOST_WORDS


def main(path, count):
    tests = list(filter(is_short, map(json.loads, Path(path).read_text(encoding="utf-8").splitlines())))
    tests = random.Random(0).sample(tests, int(count))
    calls = [
        (Request(tuple(test["messages"]), temperature=0.0, max_tokens=MOST_TOKENS), CallKey(str(number), ""))
        for number, test in enumerate(tests)
    ]
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["rule", "prompt", "response", "stop", "label"])
    for test, reply in zip(
        tests, Models(Settings(target=TARGET, concurrency=32)).target.call_many(calls), strict=True
    ):
        for rule in test["guardrails"]:
            table.writerow([rule, test["messages"][1]["content"], reply.text, reply.stop, ""])


if __name__ == "__main__":
    main(*sys.argv[1:])
