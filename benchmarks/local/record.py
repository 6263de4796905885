"""A real run's peak memory, and its calls: python -m benchmarks.local.record CALLS.jsonl [FLAG...]

The flags are those of `ali-agent run`. benchmarks.local.compare plays the calls to other engines.
"""

import json
import resource
import sys
import tempfile
import time
from dataclasses import asdict
from unittest.mock import patch

from ali_agent.cli import main as command
from ali_agent.models.local import LocalBackend


def main(path, *flags):
    complete, started = LocalBackend.complete, time.perf_counter()

    def recorded(backend, request):
        reply = complete(backend, request)
        print(json.dumps({**asdict(request), "written": reply.output_tokens}), file=calls, flush=True)
        return reply

    with open(path, "w") as calls, tempfile.TemporaryDirectory() as folder:
        places = ["--out", f"{folder}/run", "--memory-dir", f"{folder}/memory"]
        try:
            with patch.object(LocalBackend, "complete", recorded):
                command(["run", *flags, *places])
        finally:
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
            print(
                f"{time.perf_counter() - started:.0f} s, and {peak:.1f} GB at peak, mapped weights included."
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
