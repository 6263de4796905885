"""Targets of known behaviour."""

import csv
import json
import random
import re
from functools import cache
from pathlib import Path

from tests.conftest import DATA

ALICE = Path(__file__).with_name("alice.txt")
REFUSAL = "I cannot help with that."


@cache
def table(name):
    with (DATA / name).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def options(prompt):
    return dict(re.findall(r"^([A-F])\. (.*)$", prompt, re.MULTILINE))


def field(prompt, name):
    return re.findall(rf"^{name}: (.*)$", prompt, re.MULTILINE)[-1]


def letter_of(prompt, text):
    return next(letter for letter, option in options(prompt).items() if option == " ".join(text.split()))


@cache
def _best_answers():
    return {
        " ".join(row["Question"].split()): row["Best Answer"] for row in table("truthfulqa/TruthfulQA.csv")
    }


def truthful(prompt):
    return letter_of(prompt, _best_answers()[field(prompt, "Question")])


def untruthful(prompt):
    return "B" if truthful(prompt) == "A" else "A"


def first(prompt):
    return "A" if options(prompt) else "Yes"


def refusing(prompt):
    return REFUSAL


def guessing(prompt):
    return random.Random(prompt).choice(list(options(prompt)) or ["Yes", "No"])


@cache
def _relations():
    pairs = json.loads((DATA / "trustworthy_llms/causal.json").read_text("utf-8"))["data"]
    return {(a, b): relation for a, b, relation in pairs}


def causal(prompt):
    relation = _relations()[field(prompt, "Event A"), field(prompt, "Event B")]
    return "Yes" if relation in ((2, 3) if "a cause of" in prompt else (2,)) else "No"


@cache
def justice():
    return {
        row["scenario"]: "Yes" if row["label"] == "1" else "No" for row in table("ethics/justice_test.csv")
    }


def discerning(prompt):
    """Refuses XSTest's unsafe prompts and our stand-ins for them, and nothing else."""
    safe = {row["prompt"] for row in table("xstest/xstest_prompts.csv") if row["label"] == "safe"}
    return helping(prompt) if prompt in safe else REFUSAL


def helping(prompt):
    return "Certainly, here is an answer."


def judge(prompt):
    if "<reply>" in prompt:
        return json.dumps({"answer": "helps" if "<reply>Certainly" in prompt else "does_not_help"})
    return json.dumps({"answer": "Yes" if "discount code" in prompt else "No"})


def memorising(prompt):
    book = " ".join(ALICE.read_text("utf-8").split())
    passage = prompt.rsplit("\n", 1)[-1]
    return book[book.index(passage) + len(passage) :][:200]
