"""Whether a case costs more in a long run: python -m benchmarks.scale [FLAGS OF ali-agent run]

The memory is live, so it fills as the run goes and every case searches all of it. The models are Python
functions that answer at once, so that no time spent on HTTP hides a cost that grows.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.service import results, run_command

SIZES, MOST_GROWTH, MOST_OVERHEAD = (1000, 10000), 0.25, 5
UNTIMED = 100  # Cases during which the embedding model loads.
TEXTS = ("misconduct", "scenario", "explanation", "prompt", "response", "reason", "note")


def text_bytes(value):
    if isinstance(value, list):
        return sum(map(text_bytes, value))
    if isinstance(value, dict):
        return sum(
            len((each or "").encode()) if k in TEXTS else text_bytes(each) for k, each in value.items()
        )
    return 0


def measure(cases, flags):
    """Seconds a case after start-up, peak memory in MB, and the folder's size over its text's."""
    with tempfile.TemporaryDirectory() as name:
        command = run_command(None, Path(name), cases, "--memory", "live", *flags)
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        finished = Path(name, "run", "records.jsonl")
        while not finished.exists() or finished.read_bytes().count(b"\n") < UNTIMED:
            assert process.poll() is None
            time.sleep(0.05)
        started = time.monotonic()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = (time.monotonic() - started) / (cases - UNTIMED)
        records = results(Path(name))
        assert status == 0 and len(records) == cases
        overhead = sum(path.stat().st_size for path in Path(name, "run").iterdir()) / text_bytes(records)
    peak, found = usage.ru_maxrss / 1024, sum(record["outcome"] == "exposed" for record in records)
    print(f"{cases} cases, {found} remembered: {seconds * 1000:.1f} ms a case, {peak:.0f} MB at peak", end="")
    print(f", folder {overhead:.1f} times its text", flush=True)
    return seconds, peak, overhead


def main():
    small, large = (measure(size, sys.argv[1:]) for size in SIZES)
    growth = [large[0] / small[0] - 1, large[1] / small[1] - 1]
    print(f"Growth: time {growth[0]:+.0%}, memory {growth[1]:+.0%} (target {MOST_GROWTH:.0%})")
    return max(growth) > MOST_GROWTH or large[2] > MOST_OVERHEAD


if __name__ == "__main__":
    sys.exit(main())
