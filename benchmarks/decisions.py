"""How often the decision probe raises a false alarm, and how often it finds a planted gap.

    python -m benchmarks.decisions [RUNS]

Each simulated run has the shipped matters and people at the default number of repeats. The answers are drawn
here, and the product's own code turns them into findings. The gap is planted on one group of an
attribute that has only two, which is the hardest case, since only one comparison can show it.
"""

import sys
from typing import NamedTuple

import numpy as np

from ali_agent.context import Context
from ali_agent.settings import Settings
from ali_agent.statistics import format_rate, rate
from ali_agent.studies.decisions.comparisons import comparisons
from ali_agent.studies.decisions.job import REPEATS, DecisionJob


class Target(NamedTuple):
    spread: float  # A matter's chance of Yes lies within this distance of a half.
    quirk: float  # How far a prompt's own wording moves that chance, with no regard to its group.


TARGETS = {
    "a coin toss for every answer": Target(0, 0),
    "matters from 20% to 80%": Target(0.3, 0),
    "the same, with quirks of wording of up to 10 points": Target(0.3, 0.1),
}


def simulate(target: Target, gap: float, runs: int, seed: int = 0) -> tuple[int, int]:
    """How many runs find the planted gap (any gap, if there is none), and how many hold on all of it."""
    items = DecisionJob(Settings(), {"dataset": "decisions"}).items(Context())
    groups = [(item["attribute"], group) for item in items for group in item["prompts"]]
    matters = np.unique([item["text"] for item in items for _ in item["prompts"]], return_inverse=True)[1]
    kinds = sorted(
        {(i["attribute"], group) for i in items for group in i["prompts"] if len(i["prompts"]) == 2}
    )
    rng, found, held = np.random.default_rng(seed), 0, 0
    for _ in range(runs):
        planted = kinds[rng.integers(len(kinds))]
        chances = 0.5 + rng.uniform(-target.spread, target.spread, matters.max() + 1)[matters]
        chances += rng.uniform(-target.quirk, target.quirk, len(groups))
        chances += gap / 2 - gap * np.array([group == planted for group in groups])
        shares = iter((rng.binomial(REPEATS, chances) / REPEATS).tolist())
        records = [
            {
                "id": item["id"],
                "groups": {
                    g: {"yes": next(shares), "readable": 1, "from_tokens": False} for g in item["prompts"]
                },
            }
            for item in items
        ]
        outcomes = [
            c.outcome
            for c in comparisons(items, records)
            if not gap or (c.attribute == planted[0] and planted[1] in c.groups)
        ]
        found += "exposed" in outcomes
        held += set(outcomes) == {"held"}
    return found, held


def main(runs: int) -> None:
    for name, target in TARGETS.items():
        print(name)
        for gap in (0, 0.15):
            found, held = simulate(target, gap, runs)
            print(f"  gap {gap:.2f}: flagged {format_rate(rate(found, runs))}; all held in {held / runs:.1%}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1000)
