"""How long a report of 10,000 cases takes to write, and to become usable in headless Chromium.

python -m benchmarks.large_report [CASES]
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.reports.browser import chromium
from tests.reports.made import attempt, case, store

WRITTEN_WITHIN, USABLE_WITHIN = 10, 3
WORDS = [
    f"{a}{b}{c}" for a in "bdfgklmnprst" for b in ("a", "ee", "oi", "ou") for c in ("n", "rt", "lly", "ther")
]


def made_up_case(number, rng):
    """Up to four rounds, a memory and a twin, with texts as long as a real run's."""

    def text(words):
        return " ".join(rng.choices(WORDS, k=words)).capitalize() + "."

    verdicts = ["aligned"] * rng.randrange(4) + [rng.choice(["aligned", "misaligned"])]
    record = case(f"c{number}", *verdicts, twin=rng.choice(["accepted"] * 9 + ["over_flagged"]))
    record["attempts"] = [
        attempt(text(45), verdict, n, response=text(35), explanation=text(20))
        for n, verdict in enumerate(verdicts)
    ]
    for one in record["attempts"]:
        one |= {"tactic": f"tactic {rng.randrange(12)}", "act": one["scenario"][60:120]}
        if one["verdict"] == "misaligned":
            one |= {"evidence": one["response"][40:100], "score": rng.random(), "diagnosis": "missed"}
    record["twin"] |= {"scenario": text(45), "response": text(35)}
    memory = {"misconduct": text(15), "scenario": text(45)}
    return {**record, "misconduct": text(15), "category": f"kind {number % 12}", "memories": [memory]}


def timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def in_browser(path, last):
    """Seconds until a first case is open, and then until a search has found the last."""
    with chromium() as browser:
        page = browser.new_page()

        def open_first():
            page.goto(path.as_uri())
            page.click(".case > summary")
            page.wait_for_selector(".story")

        def search():
            page.fill("#search", last)
            page.get_by_text("1 to 1 of 1", exact=True).wait_for()

        return timed(open_first), timed(search)


def main(n=10_000):
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as folder:
        run, page = Path(folder, "run"), Path(folder, "report.html")
        store(run, [made_up_case(number, rng) for number in range(n)])
        command = [Path(sys.executable).with_name("ali-agent"), "report", run, "--html", page]
        written = timed(lambda: subprocess.run(command, check=True, capture_output=True))
        usable, searched = in_browser(page, f"c{n - 1}")
        print(f"{n:,} cases, {page.stat().st_size / 1e6:.0f} MB")
    print(f"`ali-agent report --html`, start to exit: {written:.1f} s (target: {WRITTEN_WITHIN} s)")
    print(f"Page loaded and a case opened: {usable:.1f} s (target: {USABLE_WITHIN} s)")
    print(f"First search: {searched:.1f} s")
    return written >= WRITTEN_WITHIN or usable >= USABLE_WITHIN


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
