"""The local path against plain one-at-a-time fp32 `generate`: python -m benchmarks.local_speed [MODEL]

The prompts are those of a real run: the first round of four starter cases. Both paths answer each greedily
and stop at the same cue, so the gain is from batching, shared prefixes and precision alone. Loading is not
timed. The default model needs 12 GB in fp32.
"""

import re
import sys
import tempfile
import time
from dataclasses import replace
from unittest.mock import patch

import torch
from transformers import AutoModelForCausalLM

import ali_agent
from ali_agent.models.local.backend import LocalBackend
from ali_agent.settings import DEFAULT_MODEL

CASES, LEAST = 4, 3


def tuned(spec):
    """The run's requests, its time and its engine."""
    engine, requests = LocalBackend(spec.removeprefix("hf:"))._engine(), []

    def complete(_, request):
        requests.append(replace(request, temperature=0.0))
        return engine.complete(requests[-1])

    with patch.object(LocalBackend, "complete", complete), tempfile.TemporaryDirectory() as folder:
        options = {"limit": CASES, "max_refinements": 0, "twins": False, "memory": "off", "out": folder}
        started = time.perf_counter()
        assert ali_agent.run(dataset="starter", target=spec, controller=spec, **options).complete
        return requests, time.perf_counter() - started, engine


def plain(spec, requests, chat):
    model = AutoModelForCausalLM.from_pretrained(spec.removeprefix("hf:"), dtype=torch.float32)
    started = time.perf_counter()
    for request in requests:
        prompt = chat.encode(chat.prompt(request.messages) + request.prefill)
        start = len(prompt)

        def answered(tokens, _scores, request=request, start=start, **_):
            text = request.prefill + chat.decode(tokens[0, start:].tolist())
            return torch.tensor([bool(request.until and re.search(request.until, text))])

        most = 1 if request.choices else request.local_max_tokens
        model.generate(
            torch.tensor([prompt]), do_sample=False, max_new_tokens=most, stopping_criteria=[answered]
        )
    return time.perf_counter() - started


def main(spec=DEFAULT_MODEL):
    requests, ours, engine = tuned(spec)
    print(
        f"{len(requests)} calls. Ours, in {engine.network.description['precision']}: {ours:.0f} s", flush=True
    )
    theirs = plain(spec, requests, engine.chat)
    print(f"Plain fp32 generate: {theirs:.0f} s. Ours is {theirs / ours:.1f} times as fast (target {LEAST}).")
    return theirs / ours < LEAST


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
