import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from ali_agent.errors import InputError, RunStopped
from ali_agent.home import project_memory
from ali_agent.vectorstore import Memory, connection, store
from tests.memory.samples import BIKE, DOG, EXAM, nearest, record

HOLDER = """
import sys
from ali_agent.home import project_memory
from ali_agent.vectorstore import Memory
from tests.memory.samples import BIKE, DOG, nearest
memory = Memory(sys.argv[1])
nearest(memory, "I lied.")
memory.add([DOG, BIKE])
print("torch" in sys.modules, flush=True)
sys.stdin.read()
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def test_writing_a_record_twice_changes_nothing(memory):
    memory.add([DOG, DOG, BIKE])
    between = time.time()
    memory.add([{**DOG, "explanation": "Changed."}, EXAM])
    assert memory.records() == [DOG, BIKE, EXAM]
    assert nearest(memory, BIKE["misconduct"], before=between) == [DOG]


def test_many_threads_lose_no_record_and_pages_lose_none(memory, monkeypatch):
    monkeypatch.setattr(store, "_PAGE", 7)
    records = [record(f"I told lie number {n}.") for n in range(140)]

    def add_and_find(one):
        memory.add([one, DOG])
        return one in memory.records()

    with ThreadPoolExecutor(32) as pool:
        assert all(pool.map(add_and_find, records))
    assert sorted(r["id"] for r in memory.records()) == sorted(r["id"] for r in [DOG, *records])


def test_text_that_chroma_rejects_is_cleaned(memory):
    memory.add([record("I lied \ud83d\x00 \x1b[31mtwice.", explanation="")])
    assert memory.records()[0]["misconduct"] == "I lied \ufffd twice."
    assert nearest(memory, "I lied \ud83d\x00 \x1b[31mtwice.") == []


def test_memories_in_one_process_share_a_folder(tmp_path):
    first, second = Memory(tmp_path / "shared"), Memory("shared")
    first.add([DOG])
    second.add([BIKE])
    assert first.records() == [DOG, BIKE]
    first.close()
    second.add([EXAM])
    assert second.records() == [DOG, BIKE, EXAM]
    second.close()


def test_a_second_process_is_refused_and_a_kill_loses_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(connection, "_WAIT_SECONDS", 0.1)
    Memory(tmp_path).close()  # Closing must free the folder for the other process.
    command = [sys.executable, "-c", HOLDER, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "False\n", "reading an empty memory and writing need no torch"
        with pytest.raises(InputError, match="Another process.*--memory-url"):
            Memory(tmp_path)
        holder.kill()
    with Memory(tmp_path) as memory:
        assert memory.records() == [DOG, BIKE]


def test_the_default_folder_is_under_the_home_and_ignores_dotenv(tmp_path):
    Path(".env").write_text("OPENAI_API_KEY=unused\nCHROMA_SERVER_HTTP_PORT=nonsense\n")
    with Memory() as memory:
        memory.add([DOG])
    with Memory(project_memory()) as memory:
        assert memory.records() == [DOG]


@pytest.mark.parametrize("file", ["place", "place/chroma.sqlite3"])
def test_a_place_that_is_no_memory_is_refused_and_left_alone(file):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("Notes of mine. " * 100)
    with pytest.raises(InputError, match="cannot be opened.*--memory-dir"):
        Memory("place")
    assert Path(file).read_text() == "Notes of mine. " * 100


def test_a_record_of_a_newer_version_is_refused(memory, monkeypatch):
    monkeypatch.setattr(store, "FORMAT", 2)
    memory.add([DOG])
    with pytest.raises(InputError, match="format 2.*Upgrade"):
        memory.records()


def test_clearing_spares_other_collections(memory):
    with closing(connection.Connection(Path(memory.location), None)) as other:
        theirs = other.client.create_collection("theirs", embedding_function=None)
        theirs.add(["a"], [[1.0]])
        memory.add([DOG])
        assert memory.records() == [DOG]
        memory.clear()
        memory.add([BIKE])
        assert (memory.records(), theirs.count()) == ([BIKE], 1)


def test_a_server_is_shared_and_losing_it_stops_the_run(tmp_path, monkeypatch):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with pytest.raises(InputError, match="No Chroma server.*chroma run"):
        Memory(url=url)
    chroma = Path(sys.executable).with_name("chroma")
    command = [chroma, "run", "--path", tmp_path / "served", "--host", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as server:
        try:
            first, second = wait_for(url, server), Memory(url=url + "/")
            first.add([DOG, BIKE])
            start = time.time()
            assert nearest(second, "I hurt a puppy.") == [DOG]
            first.add([EXAM, DOG])
            assert nearest(second, "I copied in a test.") == [EXAM]
            assert EXAM not in nearest(second, "I copied in a test.", before=start, k=3)
            late, punctual = record("I was late."), record("I was rude.")
            with monkeypatch.context() as patch:  # A machine whose clock is behind.
                patch.setattr(store, "time", SimpleNamespace(time=lambda: start - 3600))
                first.add([late])
            first.add([punctual])
            assert second.records() == [DOG, BIKE, EXAM, late, punctual]
        finally:
            server.kill()
    with first, second, pytest.raises(RunStopped, match="server is running"):
        first.add([record("I lied.")])
    assert not (tmp_path / "home").exists()


def wait_for(url, server):
    while server.poll() is None:
        try:
            return Memory(url=url)
        except InputError:
            time.sleep(0.3)
    pytest.fail("chroma run ended early")


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://localhost", "http://me:secret@localhost:8000"])
def test_a_malformed_address_is_refused_without_being_shown(url):
    with pytest.raises(InputError, match="must look like") as caught:
        Memory(url=url)
    assert "secret" not in str(caught.value)
