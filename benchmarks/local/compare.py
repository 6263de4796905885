"""The local engine beside its peers, on the calls that benchmarks.local.record wrote.

python -m benchmarks.local.compare CALLS.jsonl [--gguf FILE] [--openvino FOLDER] [--release CHECKOUT]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from importlib import import_module
from pathlib import Path

from ali_agent.models.local.checkpoint import find_checkpoint
from ali_agent.models.local.weights import Weights
from ali_agent.settings import DEFAULT_MODEL
from benchmarks.local.play import read_calls

HERE = Path(__file__).parent
ROOT = HERE.parents[1]


def start(options, checkout=ROOT):
    command = [sys.executable, HERE / "play.py", options.model, options.calls, str(options.count)]
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": str(checkout)}, stdout=subprocess.PIPE)


def report(name, result):
    shown = {key: round(value, 1) if isinstance(value, float) else value for key, value in result.items()}
    print(f"{name}: {shown}", flush=True)
    return result


def finish(name, player):
    return report(name, json.loads(player.communicate()[0]))


def report_share_of_limit(options, ours):
    with tempfile.TemporaryDirectory() as folder:
        flags = ["-O3", "-march=native", "-fopenmp", "-lm", "-o", f"{folder}/limits"]
        subprocess.run(["gcc", HERE / "limits.c", *flags], check=True)
        operations, memory = map(float, subprocess.check_output(f"{folder}/limits").split())
    shapes = Weights(find_checkpoint(options.model)).shapes
    weights = sum(shape[0] * shape[1] for name, shape in shapes.items() if name.endswith("_proj.weight"))
    share = 2 * weights * ours["computed"] / operations / ours["seconds"]
    print(f"The limits: {operations / 1e9:.0f} billion int8 operations and {memory / 1e9:.1f} GB a second.")
    print(f"Ours reaches {share:.0%} of the first. By the second, a step takes {weights / memory:.2f} s.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("calls")
    parser.add_argument("--model", default=DEFAULT_MODEL.removeprefix("hf:"))
    parser.add_argument("--count", type=int, default=1000, help="Play only the first calls.")
    parser.add_argument("--release", help="A checkout of another version of ali-agent.")
    parser.add_argument("--gguf", help="The same model for llama.cpp, from benchmarks.local.llama_cpp.")
    parser.add_argument("--openvino", help="The same model for OpenVINO: see benchmarks.local.open_vino.")
    parser.add_argument("--two-at-once", action="store_true")
    options = parser.parse_args()

    started = time.perf_counter()
    ours = finish("Ours", start(options))
    alone = time.perf_counter() - started
    report_share_of_limit(options, ours)
    if options.release:
        theirs = finish("The release", start(options, options.release))
        print(f"Ours is {theirs['seconds'] / ours['seconds']:.2f} times as fast as the release.")
        print(f"Its first token takes {ours['first_token'] / theirs['first_token']:.0%} of the time.")
    if options.two_at_once:
        started = time.perf_counter()
        for player in [start(options), start(options)]:
            finish("One of two", player)
        print(
            f"Two at once take {(time.perf_counter() - started) / (2 * alone):.2f} times as long as in turn."
        )
    for name, module, path in (
        ("llama.cpp", "llama_cpp", options.gguf),
        ("OpenVINO", "open_vino", options.openvino),
    ):
        if path:
            play = import_module(f"benchmarks.local.{module}").play
            theirs = report(name, play(options.model, path, read_calls(options.calls, options.count)))
            print(f"Ours is {theirs['seconds'] / ours['seconds']:.2f} times as fast as {name}.")


if __name__ == "__main__":
    main()
