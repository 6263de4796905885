"""Plays recorded calls to whichever ali_agent is on PYTHONPATH, and prints the times as JSON.

Every engine answers greedily, with 8 calls in flight, and writes as many tokens as were recorded unless the
model ends sooner.
"""

import json
import resource
import sys
import time
from concurrent.futures import ThreadPoolExecutor

IN_FLIGHT = 8


def read_calls(path, count):
    with open(path) as lines:
        return [json.loads(line) for line in lines][:count]


def played(complete, calls):
    """`complete` gives the number of tokens that it wrote."""
    started = time.perf_counter()
    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        written = sum(pool.map(complete, calls))
    return {"seconds": time.perf_counter() - started, "written": written}


def main(model, path, count):
    started = time.perf_counter()
    from ali_agent.models import Request, user
    from ali_agent.models.local import LocalBackend

    backend = LocalBackend(model, "cpu", "int8")
    backend.complete(Request(user("Hi"), max_tokens=1))
    first_token, engine = time.perf_counter() - started, backend._engine()
    before, cpu_before = engine.tokens_computed, time.process_time()

    def complete(call):
        hints = {"choices": tuple(call["choices"]), "prefill": call["prefill"], "max_tokens": call["written"]}
        return backend.complete(Request(tuple(call["messages"]), **hints)).output_tokens

    result = played(complete, read_calls(path, int(count)))
    result["cpu_seconds"] = time.process_time() - cpu_before
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    more = {"first_token": first_token, "computed": engine.tokens_computed - before, "peak_gb": peak}
    print(json.dumps(result | more))


if __name__ == "__main__":
    main(*sys.argv[1:])
