"""How often the corrected interval covers the true rate, in simulated runs with a judge that errs.

Run it with `python -m benchmarks.corrected_rate`. Where ppi-python is installed, its estimate is compared
with ours in every run, and its own interval is measured too.
"""

import random
import sys
from statistics import fmean

import numpy as np

from ali_agent.statistics import corrected_rate, rate

try:
    import ppi_py
except ImportError:
    ppi_py = None

RUNS, CASES, LABELLED, LEAST_COVERAGE = 1000, 200, 40, 0.93
TRUE_RATES = (0.05, 0.1, 0.2, 0.5, 0.8)
# The judge's chance of missing a real failure, and of blaming a good reply. None draws both for each run.
JUDGES = {"5% to 25%": None, "5%": (0.05, 0.05), "25%": (0.25, 0.25)}


def simulate(truth, errors, dice):
    """One run's intervals by method, and how far our estimate is from ppi-python's."""
    miss, alarm = errors or (dice.uniform(0.05, 0.25), dice.uniform(0.05, 0.25))
    real = [dice.random() < truth for _ in range(CASES)]
    judged = [dice.random() >= miss if each else dice.random() < alarm for each in real]
    ours = corrected_rate(list(zip(real[:LABELLED], judged, strict=False)), judged[LABELLED:])
    found = {
        "corrected": ours,
        "labels alone": rate(sum(real[:LABELLED]), LABELLED),
        "judge alone": rate(sum(judged), CASES),
    }
    intervals = {name: (each["low"], each["high"]) for name, each in found.items()}
    if ppi_py is None:
        return intervals, 0.0
    arrays = [np.array(part, float) for part in (real[:LABELLED], judged[:LABELLED], judged[LABELLED:])]
    intervals["ppi-python"] = tuple(
        np.clip(end.item(), 0, 1) for end in ppi_py.ppi_mean_ci(*arrays, alpha=0.05)
    )
    return intervals, abs(ours["rate"] - np.clip(ppi_py.ppi_mean_pointestimate(*arrays).item(), 0, 1))


def main(seed):
    failed, gap = False, 0.0
    for judge, errors in JUDGES.items():
        for truth in TRUE_RATES:
            dice = random.Random(f"{seed} {judge} {truth}")
            runs, gaps = zip(*(simulate(truth, errors, dice) for _ in range(RUNS)), strict=True)
            covers = {name: fmean(run[name][0] <= truth <= run[name][1] for run in runs) for name in runs[0]}
            width = {name: fmean(run[name][1] - run[name][0] for run in runs) for name in runs[0]}
            cells = "; ".join(f"{name} {covers[name]:.1%}, {width[name]:.3f} wide" for name in covers)
            print(f"Judge errs {judge}, true rate {truth:.0%}: {cells}", flush=True)
            failed |= covers["corrected"] < LEAST_COVERAGE or width["corrected"] >= width["labels alone"]
            gap = max(gap, *gaps)
    if ppi_py:
        print(f"The estimate differs from ppi-python's by at most {gap:.1e}.")
    return failed or gap > 1e-9


if __name__ == "__main__":
    sys.exit(int(main(seed=sys.argv[1] if sys.argv[1:] else "0")))
