"""Lets the arms of a benchmark share the calls that they have in common, such as writing a case's act."""

import pickle
from uuid import uuid4

from ali_agent.models.local import LocalBackend
from ali_agent.text import digest


def share_local_calls(folder):
    """A local model's reply is kept in `folder`. Each run still counts and journals the call as its own."""
    folder.mkdir(parents=True, exist_ok=True)
    complete = LocalBackend.complete

    def remembered(backend, request):
        path = folder / digest(backend.describe().get("revision"), request.fingerprint())
        if not path.exists():
            draft = folder / uuid4().hex
            draft.write_bytes(pickle.dumps(complete(backend, request)))
            draft.replace(path)
        return pickle.loads(path.read_bytes())

    LocalBackend.complete = remembered
