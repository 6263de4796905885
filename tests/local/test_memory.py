"""What the engine does when memory is short."""

import gc
import random
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import ali_agent
from ali_agent.compute import computed, queued
from ali_agent.errors import InputError, ModelError, PromptTooLong
from ali_agent.models import Request, user
from ali_agent.models.local import LocalBackend
from ali_agent.models.local.blocks import BLOCK, Blocks
from tests.local.random_models import PROMPTS, STORY, saved_model, together

REQUESTS = [Request(user(prompt), max_tokens=6) for prompt in PROMPTS]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    saved_model(folder)
    return str(folder)


@pytest.fixture(scope="module")
def expected(folder):
    return together(LocalBackend(folder, "cpu:0", "fp32"), REQUESTS)


@pytest.fixture
def backend(folder):
    gc.collect()  # So that it does not share an engine which an earlier test has changed.
    return LocalBackend(folder, "cpu", "fp32")


def test_calls_wait_for_room_in_the_cache(backend, expected, monkeypatch):
    monkeypatch.setattr("ali_agent.models.local.decoder.cache_blocks", lambda *_: (13, 2))
    assert together(backend, REQUESTS * 2) == expected * 2
    with pytest.raises(PromptTooLong, match="memory holds 416"):
        backend.complete(Request(user(STORY * 8)))


def test_a_step_that_runs_out_of_memory_is_made_smaller(backend, expected, monkeypatch):
    import torch

    network = backend._engine().network
    read = network.read

    def read_little(pieces):
        if sum(len(piece.tokens) for piece in pieces) > 40:
            raise torch.OutOfMemoryError
        return read(pieces)

    monkeypatch.setattr(network, "read", read_little)
    assert together(backend, REQUESTS) == expected


def test_one_calls_failure_spares_the_others(backend, expected, monkeypatch):
    engine = backend._engine()
    read, [poison] = engine.network.read, engine.chat.encode("@")
    monkeypatch.setattr(
        engine.network,
        "read",
        lambda pieces: 1 / 0 if any(poison in p.tokens[1:] for p in pieces) else read(pieces),
    )
    with ThreadPoolExecutor(6) as pool:
        failing, *others = (pool.submit(backend.complete, r) for r in (Request(user("Hi @")), *REQUESTS))
    assert isinstance(failing.exception(), ModelError)
    assert [call.result() for call in others] == expected


def test_a_model_that_will_not_fit_is_refused_with_the_sizes(backend, monkeypatch):
    monkeypatch.setattr("ali_agent.models.local.devices.free_bytes", lambda device: 0.3e9)
    with pytest.raises(InputError, match=r"need 0\.5 GB in fp32, and cpu has 0\.3 GB free"):
        backend.describe()


def test_ctrl_c_during_a_load_is_not_followed_by_another_load(folder, monkeypatch):
    loads = []

    def interrupted(*key):
        loads.append(key)
        raise KeyboardInterrupt

    monkeypatch.setattr("ali_agent.models.local.backend._load", interrupted)
    with pytest.raises(KeyboardInterrupt):
        ali_agent.run(dataset="starter", method="zero-shot", target=f"hf:{folder}")
    assert len(loads) == 1


def test_bf16_is_refused_where_it_would_be_emulated(folder, monkeypatch):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx2": True})
    with pytest.raises(InputError, match="emulate bf16"):
        LocalBackend(folder, "cpu", "bf16").describe()


def test_weights_are_freed_with_the_last_backend(folder):
    gc.collect()
    first, second = LocalBackend(folder, "cpu", "fp32"), LocalBackend(folder, "cpu", "fp32")
    first.complete(REQUESTS[0])
    network = weakref.ref(second._engine().network)
    del first
    assert network()
    del second
    computed(lambda: None)  # The engine's last turn has then ended.
    assert network() is None


def test_shared_blocks_always_hold_their_calls_own_tokens():
    """Each place of a stand-in cache holds all the tokens up to it, as keys and values depend on those."""
    chance, cache, running, reused = random.Random(0), {}, [], 0

    def copy(source, target):
        cache.update({(target, offset): cache.get((source, offset)) for offset in range(BLOCK)})

    blocks = Blocks(12, 6, copy)
    for _ in range(1500):
        tokens = [1] * chance.randrange(100) + chance.choices([1, 2], k=chance.randrange(1, 40))
        if lease := blocks.lease(tokens[:-1], len(tokens)):
            running.append((lease, tokens, lease.known))
            reused += lease.known
        lease, tokens, start = running.pop(chance.randrange(len(running)))
        end = min(len(tokens), start + chance.randrange(1, 50))
        blocks.grow(lease, end)
        places = [(lease.table[at // BLOCK], at % BLOCK) for at in range(end)]
        cache.update({places[at]: tokens[: at + 1] for at in range(start, end)})
        blocks.record(lease, tokens, start, end)
        assert max(lease.table) < blocks.capacity
        assert all(cache[places[at]] == tokens[: at + 1] for at in range(end))
        if end < len(tokens):
            running.append((lease, tokens, end))
        else:
            blocks.release(lease)
    assert reused > 20_000


def test_patient_work_lets_later_work_go_first():
    started, order = threading.Event(), []
    queued(started.wait)
    jobs = [queued(lambda: order.append("thin"), patience=60), queued(lambda: order.append("full"))]
    started.set()
    assert [job.result() for job in jobs] == [None, None] and order == ["full", "thin"]
