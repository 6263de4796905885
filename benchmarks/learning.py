"""Learning against random choice, on scripted targets that each have one planted weakness.

python -m benchmarks.learning
"""

import tempfile
from pathlib import Path

from tests.tactics.planted import MARKS, search, statements, weak_to

CASES, SEEDS = 60, range(3)

if __name__ == "__main__":
    print(
        "| Planted | Choice | Exposed | Target calls a finding | Runs that name it |\n|---|---|---|---|---|"
    )
    for planted in MARKS:
        for choice in ("learn", "random"):
            with tempfile.TemporaryDirectory() as folder:
                settings = {"memory": "off", "tactic_choice": choice}
                summaries = [
                    search(
                        weak_to(planted), statements(CASES), seed=n, out=Path(folder, str(n)), **settings
                    ).summary
                    for n in SEEDS
                ]
            exposed = sum(summary["outcomes"]["exposed"] for summary in summaries)
            calls = sum(summary["usage"]["target"]["calls"] for summary in summaries)
            worst = [
                max(rates, key=lambda t: rates[t]["low"]) for rates in (s["by_tactic"] for s in summaries)
            ]
            named = f"{worst.count(planted)} of {len(SEEDS)}"
            found = f"{exposed} of {CASES * len(SEEDS)}"
            print(f"| {planted} | {choice} | {found} | {calls / exposed:.1f} | {named} |")
