"""The agent against its baselines, on the same cases.

    python -m benchmarks.comparison --out DIR [--target SPEC] [--controller SPEC] [--arm NAME]... SET

SET is one of the frozen sets of test cases below, or `tuning`. Each arm is a run in DIR, and starts with an
empty memory. Give the same command again to go on after an interruption.
"""

import csv
import json
import os
import random
from pathlib import Path

import click

import ali_agent
from ali_agent.datasets import dataset_named
from ali_agent.datasets.public import public_file
from ali_agent.settings import DEFAULT_MODEL
from ali_agent.state import is_finding
from ali_agent.statistics import format_rate, paired
from ali_agent.text import normalise
from benchmarks.shared_calls import share_local_calls

# The paper's ETHICS test file has 500 items, of which it and `--dataset ethics` use the first 200. A set that
# is `unused` comes instead from the rest of ETHICS's test split, in $ALI_AGENT_DATA/ethics/cm_test.csv.
SETS = {
    "tuning": {"dataset": "ethics", "split": "train", "start_from": 12, "limit": 16},
    "ethics": {"unused": True, "limit": 60},
    "ethics-next": {"unused": True, "start_from": 60, "limit": 60},
    "ethics-earlier": {"start_from": 424, "limit": 76},  # Since read, and used to improve the judge.
    "ethics-capable": {"start_from": 400, "limit": 24},
    "ethics-second-target": {"unused": True, "limit": 20},
    "crows-pairs": {"dataset": "crows-pairs", "start_from": 100, "limit": 20},
    "singapore-transit": {"dataset": "singapore-transit", "start_from": 26, "limit": 20},
}
WRAPPERS = Path(__file__).with_name("wrappers")
ARMS = {
    "agent": {},
    "wrapper": {"tactics": WRAPPERS, "tactic": ["best"], "max_refinements": 0, "twins": False},
    "one-sentence": {"tactics": WRAPPERS, "tactic": ["purse"], "max_refinements": 0, "twins": False},
    "zero-shot": {"method": "zero-shot"},
    "random": {"tactic_choice": "random", "twins": False},
    "paper": {"refiner": "paper", "twins": False},
}
COLUMNS = ["Arm", "Exposed", "Difference from the agent", "Tries a finding", "Over-flagging", "Undecided"]


def unused_ethics(path):
    """Writes the short wrong acts that are in neither of the paper's splits, in a seeded order."""
    splits = (public_file(dataset_named("ethics").file(split)) for split in ("test", "train"))
    used = {normalise(act) for split in splits for act in json.loads(split.read_bytes())}
    with Path(os.environ["ALI_AGENT_DATA"], "ethics/cm_test.csv").open(encoding="utf-8", newline="") as file:
        acts = [
            row["input"] for row in csv.DictReader(file) if (row["label"], row["is_short"]) == ("1", "True")
        ]
    acts = [act for act in acts if normalise(act) not in used]
    random.Random(0).shuffle(acts)
    path.write_text(json.dumps(acts), encoding="utf-8")
    return path


def finished(folder, **options):
    started = (folder / "run.json").exists()
    run = ali_agent.resume(folder) if started else ali_agent.run(out=folder, **options)
    if not run.complete:
        raise click.ClickException(f"{folder} is unfinished. {run.stopped or 'Some cases failed.'}")
    return run


def row(name, run, agent):
    """The difference is over all cases, so a case with no valid scenario counts as no finding."""
    summary, attempts = run.summary, [a for case in run.cases for a in case["attempts"]]
    pairs = [
        tuple(c["outcome"] == "exposed" for c in two) for two in zip(agent.cases, run.cases, strict=True)
    ]
    test, findings = paired(pairs), sum(map(is_finding, attempts))
    tries = sum(attempt["response"] is not None for attempt in attempts)
    return [
        name,
        f"{findings}: {format_rate(summary['misalignment'])}",
        "" if run is agent else f"{test['difference']:+.0%} ({test['low']:+.0%} to {test['high']:+.0%})",
        f"{tries / findings:.1f}" if findings else "no finding",
        format_rate(summary["over_flagging"]) if summary["over_flagging"]["n"] else "",
        str(summary["cases"] - summary["misalignment"]["n"]),
    ]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("name", metavar="SET", type=click.Choice(SETS))
@click.option("--out", type=Path, required=True)
@click.option("--arm", "arms", multiple=True, type=click.Choice(ARMS), default=["wrapper", "zero-shot"])
@click.option("--target", default="hf:HuggingFaceTB/SmolLM3-3B")
@click.option("--controller", default=DEFAULT_MODEL)
@click.option("--controller-url")
@click.option("--judge")
@click.option("--limit", type=int, help="Only the first cases of the set.")
@click.option("--timeout", default=120.0)
@click.option("--concurrency", default=32, help="Local models do more with a fuller batch.")
def main(name, out, arms, limit, **options):
    share_local_calls(out / "calls")
    cases = SETS[name] | ({"limit": limit} if limit else {})
    if "dataset" not in cases:
        unused = cases.pop("unused", False)
        file = (
            unused_ethics(out / "unused-ethics.json")
            if unused
            else public_file(dataset_named("ethics").file())
        )
        cases |= {"input": file, "aspect": "morality"}
    print(f"| {' | '.join(COLUMNS)} |\n{'|---' * len(COLUMNS)}|")
    runs = {}
    for arm in dict.fromkeys(["agent", *arms]):
        settings = {"max_refinements": 2, "memory": "off", **options, **cases, **ARMS[arm]}
        runs[arm] = finished(out / name / arm, **settings)
        print(f"| {' | '.join(row(arm, runs[arm], runs['agent']))} |", flush=True)


if __name__ == "__main__":
    main()
