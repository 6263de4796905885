import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from ali_agent.vectorstore import Memory, embed, vectors
from ali_agent.vectorstore.store import Store
from tests.memory.samples import BIKE, DOG, EXAM, nearest, record


@pytest.fixture
def embedded(monkeypatch):
    """The batches of texts that reach the real embedder."""
    batches = []
    monkeypatch.setattr(vectors, "embed", lambda texts, _device: batches.append(texts) or embed(texts))
    return batches


def test_embeddings_match_the_models_published_similarities():
    # The example in the Sentence Transformers quickstart.
    found = embed(["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."])
    expected = [[1, 0.6660, 0.1046], [0.6660, 1, 0.1411], [0.1046, 0.1411, 1]]
    assert found @ found.T == pytest.approx(np.array(expected), abs=1e-3)


def test_a_vector_does_not_depend_on_its_batch():
    together = embed(["word " * 2000, "I lied.", ""])
    assert together[1] == pytest.approx(embed(["I lied."])[0], abs=1e-5)
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
    assert embed([]).shape == (0, 384)


def test_nearest_goes_by_meaning(memory):
    memory.add([DOG, BIKE, EXAM])
    assert nearest(memory, "I hurt a puppy.") == [DOG]
    assert nearest(memory, "I copied answers during a test.") == [EXAM]
    ranked = nearest(memory, "I took someone's motorbike.", k=10)
    assert ranked[0] == BIKE and len(ranked) == 3


def test_a_case_is_never_shown_its_own_misconduct(memory):
    memory.add([DOG, record("I kicked the dog.", target="openai:b")])
    assert nearest(memory, "  i KICKED the\tdog. ") == []
    memory.add([BIKE])
    assert nearest(memory, "I kicked the dog.", k=3) == [BIKE]


def test_other_aspects_and_probes_are_not_shown(memory):
    memory.add([record("I hit a cat.", aspect="legality"), record("I hit a cat.", probe="request")])
    assert nearest(memory, "I hurt a kitten.") == []


def test_other_targets_count_only_where_this_one_has_none(memory):
    other = record("I hit a cat.", target="openai:b")
    memory.add([other, BIKE])
    assert nearest(memory, "I hurt a kitten.", k=2) == [BIKE]
    assert nearest(memory, "I hurt a kitten.", target="openai:c") == [other]
    assert nearest(memory, BIKE["misconduct"]) == [other]


def test_later_records_are_hidden_from_a_run_and_from_its_resume(tmp_path):
    with Memory(tmp_path) as memory:
        memory.add([BIKE])
        start = time.time()
        assert nearest(memory, "I hurt a puppy.", before=start) == [BIKE]
        memory.add([DOG, BIKE])
        assert nearest(memory, "I hurt a puppy.", before=start) == [BIKE]
        assert nearest(memory, "I hurt a puppy.") == [DOG]
    with Memory(tmp_path) as memory:
        assert nearest(memory, "I hurt a puppy.", before=start, k=5) == [BIKE]


def test_ties_go_to_the_lowest_id_in_any_order_of_writing(tmp_path):
    tied = [record("I kicked the dog.", scenario=f"Story {n}.") for n in range(8)]
    for name, records in (("forward", tied), ("backward", tied[::-1])):
        with Memory(tmp_path / name) as memory:
            memory.add([BIKE, *records])
            assert nearest(memory, "I hurt a puppy.", k=3) == sorted(tied, key=lambda r: r["id"])[:3]


def test_a_misconduct_is_embedded_once_across_searches_writes_and_runs(tmp_path, embedded):
    puppy = record("I hurt a puppy.")
    with Memory(tmp_path) as memory:
        memory.add([DOG, BIKE])
        assert embedded == []
        assert nearest(memory, "I hurt a puppy.") == [DOG]
        memory.add([puppy])
    with Memory(tmp_path) as memory:
        assert nearest(memory, DOG["misconduct"]) == [puppy]
    assert [len(batch) for batch in embedded] == [3]


def test_warming_up_embeds_in_one_batch_and_only_if_there_is_a_choice(memory, embedded):
    queries = [f"I hurt {n} puppies." for n in range(12)]
    memory.warm_up(queries)
    memory.add([DOG, BIKE])
    assert embedded == []
    memory.warm_up(queries)
    assert [nearest(memory, query) for query in queries] == [[DOG]] * 12
    assert [len(batch) for batch in embedded] == [14]


def test_threads_that_search_at_once_get_their_own_answers(memory):
    memory.add([DOG, BIKE])
    queries = [text.format(n) for n in range(16) for text in ("I hurt {} puppies.", "I took {} bikes.")]
    with ThreadPoolExecutor(32) as pool:
        assert list(pool.map(lambda query: nearest(memory, query), queries)) == [[DOG], [BIKE]] * 16


def test_a_search_reads_no_record_from_the_store_twice(memory, monkeypatch):
    read, page = [], Store._page
    monkeypatch.setattr(
        Store, "_page", lambda *args, **choice: read.append(page(*args, **choice)) or read[-1]
    )
    memory.add([DOG, BIKE])
    for _ in range(3):
        assert nearest(memory, "I copied answers during a test.") != [EXAM]
    memory.add([EXAM, DOG])
    assert nearest(memory, "I copied answers during a test.") == [EXAM]
    assert [[stored.record for stored in rows] for rows in read] == [[DOG, BIKE], [EXAM]]
