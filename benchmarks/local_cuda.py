"""The engine on a CUDA card, against transformers' batched `generate`: python -m benchmarks.local_cuda

The model has the shape of Granite 3.3 8B and random weights, so nothing is downloaded. It needs 16 GB of disk
and a card of 40 GB or more. Each call reads 300 tokens that all share and 200 of its own, and writes 64.
"""

import random
import string
import sys
import tempfile
import time

import torch
from transformers import AutoModelForCausalLM, GraniteConfig

from ali_agent.models.local import LocalBackend
from ali_agent.models.types import Request, user
from tests.local.random_models import byte_tokenizer, together

SHAPE = {"hidden_size": 4096, "intermediate_size": 12800, "num_hidden_layers": 40, "num_key_value_heads": 8}
SHARED, OWN, WRITTEN, BATCHES = 300, 200, 64, (1, 16, 128)


def prompts(count):
    def text(length):
        return "".join(random.choices(string.ascii_letters, k=length))

    opening = text(SHARED)
    return [opening + text(OWN) for _ in range(count)]


def timed(work, count):
    started = time.perf_counter()
    work(prompts(count))
    torch.cuda.synchronize()
    return time.perf_counter() - started


def by_transformers(folder):
    config = GraniteConfig(vocab_size=49152, max_position_embeddings=4096, eos_token_id=None, **SHAPE)
    with torch.device("cuda"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).eval()
    tokenizer = byte_tokenizer()
    model.save_pretrained(folder, max_shard_size="4GB")
    tokenizer.save_pretrained(folder)

    def generate(texts):
        tokens = torch.tensor([tokenizer.encode(text) for text in texts], device="cuda")
        model.generate(tokens, max_new_tokens=WRITTEN, do_sample=False)

    timed(generate, 2)
    return [timed(generate, count) for count in BATCHES]


def by_engine(folder):
    backend, started = LocalBackend(folder, "cuda", "bf16"), time.perf_counter()
    print(backend.describe(), f"loaded in {time.perf_counter() - started:.1f} s")
    print(f"Its cache holds {backend._engine().network.blocks.capacity * 32:,} tokens.")

    def complete(texts):
        replies = together(backend, [Request(user(text), max_tokens=WRITTEN) for text in texts])
        assert sum(reply.output_tokens for reply in replies) > 0.95 * WRITTEN * len(texts)

    timed(complete, 2)
    return [timed(complete, count) for count in BATCHES]


def main():
    if not torch.cuda.is_available():
        return "There is no CUDA card."
    random.seed(0)
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = by_transformers(folder), by_engine(folder)
    for count, generate, engine in zip(BATCHES, theirs, ours, strict=True):
        print(f"{count:4} calls at once: generate {generate:.1f} s, the engine {engine:.1f} s")


if __name__ == "__main__":
    sys.exit(main())
