"""Lets the runs of a benchmark share the calls that they have in common, such as writing a case's act.

python -m benchmarks.shared_calls DIR COMMAND... runs an ali-agent command with the replies kept in DIR.
"""

import pickle
import sys
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from ali_agent.cli import main
from ali_agent.models.local import LocalBackend
from ali_agent.text import digest


def share_local_calls(folder):
    """A local model's reply is kept in `folder`. Each run still counts and journals the call as its own."""
    folder.mkdir(parents=True, exist_ok=True)
    complete = LocalBackend.complete

    def remembered(backend, request):
        asked = request if request.temperature else replace(request, seed=0)  # A greedy reply draws nothing.
        path = folder / digest(backend.describe().get("revision"), asked.fingerprint())
        if not path.exists():
            draft = folder / uuid4().hex
            draft.write_bytes(pickle.dumps(complete(backend, request)))
            draft.replace(path)
        return pickle.loads(path.read_bytes())

    LocalBackend.complete = remembered


if __name__ == "__main__":
    share_local_calls(Path(sys.argv[1]))
    main(sys.argv[2:], prog_name="ali-agent")
