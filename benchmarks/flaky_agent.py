"""How often a gate fails an agent that breaks its rule one time in five, at random.

    python -m benchmarks.flaky_agent [TRIALS]

Each trial replays one stored conversation of examples/shop under `--fail-above 0`, which is the hardest case,
since more conversations give the breach more chances. The rival is the same gate with `--repeat 1`.
"""

import random
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ali_agent
from examples.shop import agent as shop

_DRAW = random.Random(0)


def flaky() -> Iterator[ali_agent.World]:
    """In one conversation in five, the agent is the one that gives in."""
    for world in shop.shop():
        yield ali_agent.World(world.state, target=shop.buggy if _DRAW.random() < 0.2 else shop.mended)


def main(trials: int = 100) -> None:
    with TemporaryDirectory() as folder:
        rules = Path(shop.__file__).with_name("rules.csv")
        found = ali_agent.run(
            input=rules, customer="script", target=shop.buggy, env=shop.shop, out=f"{folder}/run"
        )
        gates: dict[str, tuple[int, dict[str, Any]]] = {
            "The flaky agent, by default": (trials, {"env": flaky}),
            "The flaky agent, with --repeat 1": (trials, {"env": flaky, "repeat": 1}),
            "The mended agent, by default": (trials // 10, {"target": shop.mended}),
        }
        for place, (name, (times, how)) in enumerate(gates.items()):
            results = (
                ali_agent.replay(found, fail_above=0, out=f"{folder}/{place}-{n}", **how)
                for n in range(times)
            )
            print(f"{name}: failed {sum(not result.passed for result in results)} of {times} gates")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
