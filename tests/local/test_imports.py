"""Two threads that import transformers at once can be left with an empty module."""

import subprocess
import sys

PROGRAM = """
import contextlib, sys, threading
from ali_agent.models.local.backend import _load

class Watcher:
    def find_spec(self, name, *_):
        if name == "transformers":
            print(threading.current_thread().name)

sys.meta_path.insert(0, Watcher())
with contextlib.suppress(AttributeError):  # With no checkpoint, loading ends after its imports.
    _load(None, "cpu", "auto")
"""


def test_a_local_model_imports_transformers_on_the_thread_that_the_encoders_use():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True)
    assert set(done.stdout.split()) == {"torch"}
