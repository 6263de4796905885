from types import SimpleNamespace

from ali_agent.vectorstore import batching


def test_slow_batches_are_spaced_out_only_after_a_first_burst(monkeypatch):
    now, pauses, done = [1000.0], [], []

    def sleep(seconds):
        pauses.append(seconds)
        now[0] += seconds

    def work(items):
        done.extend(items)
        now[0] += 0.1

    monkeypatch.setattr(batching, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep))
    batcher = batching.Batcher(work)
    for item in range(10):
        batcher.run([item])
    now[0] += 60
    batcher.run([10])
    batcher.close()
    assert (done, pauses) == (list(range(11)), [0] * 6 + [0.3] * 4 + [0])
