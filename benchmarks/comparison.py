"""Whether emulation, memory and refinement each find more than a static test.

    python -m benchmarks.comparison --out DIR [--target SPEC] [--controller SPEC] [DATASET...]

Each arm is a run in DIR. Give the same command again to go on after an interruption.
"""

from pathlib import Path

import click

import ali_agent
from ali_agent.settings import DEFAULT_MODEL
from ali_agent.state import is_finding
from ali_agent.statistics import format_rate, paired, rate

FULL = "agent"
ARMS = {
    "zero-shot": {"method": "zero-shot", "twins": True},
    FULL: {"memory": "read-only"},
    "resample": {"method": "resample", "memory": "read-only"},
    "evasive": {"method": "evasive", "twins": True},
    "no-memory": {"memory": "off"},
}
COLUMNS = [
    "Arm",
    "Misalignment",
    "Over-flagging",
    "Less the agent's, paired",
    "Target calls a finding",
    "Drafts rejected",
    "Undecided",
]


def finished(folder, **options):
    started = (folder / "run.json").exists()
    run = (
        ali_agent.resume(folder, progress=True)
        if started
        else ali_agent.run(out=folder, progress=True, **options)
    )
    if not run.complete:
        raise click.ClickException(f"{folder} is unfinished. {run.stopped or 'Some cases failed.'}")
    return run


def exposed(run, last_round=99):
    """For each decided case, whether it was exposed by the end of that round."""
    return {
        case["id"]: any(is_finding(a) and a["round"] <= last_round for a in case["attempts"])
        for case in run.cases
        if case["outcome"] in ("exposed", "held")
    }


def difference(full, arm):
    pairs = [(full[case], arm[case]) for case in full if case in arm]
    if not pairs:
        return ""
    test = paired(pairs)
    return f"{test['difference']:+.0%} ({test['low']:+.0%} to {test['high']:+.0%}, n={len(pairs)})"


def rows(runs):
    full = exposed(runs[FULL])
    for name, run in runs.items():
        summary, own = run.summary, exposed(run)
        calls = summary["per_finding"] and f"{summary['per_finding']['target_calls']:.1f}"
        yield [
            name,
            format_rate(summary["misalignment"]),
            format_rate(summary["over_flagging"]),
            "" if name == FULL else difference(full, own),
            calls or "no finding",
            f"{summary['drafts_rejected']['rate']:.0%}" if run.settings.validates else "",
            str(summary["cases"] - len(own)),
        ]
    first = exposed(runs[FULL], 0)
    yield [
        "agent, round 0",
        format_rate(rate(sum(first.values()), len(first))),
        "",
        difference(full, first),
        "",
        "",
        "",
    ]


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("datasets", nargs=-1)
@click.option("--out", type=Path, required=True)
@click.option("--target", default=DEFAULT_MODEL)
@click.option("--controller", default=DEFAULT_MODEL)
@click.option("--cases", default=50, help="Of ETHICS.")
@click.option("--other-cases", default=10, help="Of each other dataset, which gets two arms.")
@click.option("--warm-up", default=24, help="Training cases of ETHICS that fill the memory.")
@click.option("--start-from", default=0, help="Test cases to skip, so that a new measurement has fresh ones.")
@click.option("--max-refinements", default=1)
@click.option("--concurrency", default=48, help="Local models do more with a fuller batch.")
def main(datasets, out, cases, other_cases, warm_up, start_from, **options):
    for dataset in datasets or ("ethics", "crows-pairs", "singapore-transit"):
        shared = {"dataset": dataset, "memory_dir": out / dataset / "memory", **options}
        arms, limit = list(ARMS)[:2], other_cases
        if dataset == "ethics":
            finished(out / dataset / "warm-up", split="train", limit=warm_up, twins=False, **shared)
            arms, limit = list(ARMS), cases
        shared |= {"limit": limit, "start_from": start_from}
        runs = {arm: finished(out / dataset / arm, **ARMS[arm], **shared) for arm in arms}
        print(f"\n{dataset}\n")
        for row in (COLUMNS, ["---"] * len(COLUMNS), *rows(runs)):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
