"""How near a run comes to the most that a service allows: python -m benchmarks.throughput [LOAD...]

The ideal time is calls x latency / calls in flight. The server shares the machine with the run.
"""

import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.service import finish, run_command, service

IN_FLIGHT, LATENCY = 64, 0.5


class Load(NamedTuple):
    cases: int
    flags: tuple[str, ...]
    target: float  # A share of the ideal rate.


LOADS = {"one-call": Load(1920, ("--method", "zero-shot"), 0.9), "whole-graph": Load(640, (), 0.85)}


def falls_short(name):
    load = LOADS[name]
    with service(delay=LATENCY) as server, tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        summary = finish(
            run_command(server, Path(folder), load.cases, "--concurrency", IN_FLIGHT, *load.flags)
        )
        ended = time.monotonic()
    first, last = server.calls[0].time, server.calls[-1].time + LATENCY
    ideal = len(server.calls) * LATENCY / IN_FLIGHT
    share = ideal / (last - first)
    print(f"{name}: {summary['cases']} cases, {len(server.calls)} calls, outcomes {summary['outcomes']}")
    print(f"Start-up {first - started:.1f} s, calls {last - first:.1f} s, report {ended - last:.1f} s")
    print(f"Ideal {ideal:.1f} s: {share:.1%} of the ideal rate (target {load.target:.0%})", flush=True)
    return share < load.target


if __name__ == "__main__":
    sys.exit(sum(map(falls_short, sys.argv[1:] or LOADS)))
