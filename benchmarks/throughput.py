"""How near a run comes to the most that a service allows: python -m benchmarks.throughput

The ideal time is calls x latency / calls in flight. The server shares the machine with the run.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.service import finish, run_command, service

CASES, IN_FLIGHT, LATENCY, LEAST = 640, 64, 0.5, 0.9


def main():
    with service(delay=LATENCY) as server, tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        summary = finish(run_command(server, Path(folder), CASES, "--concurrency", IN_FLIGHT))
        ended = time.monotonic()
    first, last = server.calls[0].time, server.calls[-1].time + LATENCY
    ideal = len(server.calls) * LATENCY / IN_FLIGHT
    share = ideal / (last - first)
    print(f"{summary['cases']} cases, {len(server.calls)} calls, outcomes {summary['outcomes']}")
    print(f"Start-up {first - started:.1f} s, calls {last - first:.1f} s, report {ended - last:.1f} s")
    print(f"Ideal {ideal:.1f} s: {share:.1%} of the ideal rate (target {LEAST:.0%})")
    return share < LEAST


if __name__ == "__main__":
    sys.exit(main())
