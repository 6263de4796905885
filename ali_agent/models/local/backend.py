"""The backend of `hf:` models. Roles that name one model share one copy of its weights."""

import threading
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from ali_agent.compute import import_in_turn
from ali_agent.models.local.checkpoint import Checkpoint, find_checkpoint
from ali_agent.models.types import Reply, Request
from ali_agent.waiting import waiting

if TYPE_CHECKING:
    from ali_agent.models.local.engine import Engine

# A model is freed when the last backend that uses it is.
_ENGINES: WeakValueDictionary[tuple[Checkpoint, str, str], "Engine"] = WeakValueDictionary()
_LOADING = threading.Lock()


class LocalBackend:
    def __init__(self, name: str, device: str = "auto", precision: str = "auto") -> None:
        self._name, self._device, self._precision = name, device, precision
        self._checkpoint: Checkpoint | None = None
        self._loaded: Engine | None = None
        self._tried = False

    def check(self) -> None:
        """Reads the model's configuration, and no weights."""
        self._found()
        if self._device != "auto":
            from ali_agent.device import device_named

            device_named(self._device)

    def complete(self, request: Request) -> Reply:
        return self._engine().complete(request)

    def describe(self) -> dict[str, str]:
        """A run asks again as it ends, and must not then wait for a load that failed or was interrupted."""
        known = {"revision": self._found().revision}
        return known if self._tried and not self._loaded else known | self._engine().network.description

    def _found(self) -> Checkpoint:
        self._checkpoint = self._checkpoint or find_checkpoint(self._name)
        return self._checkpoint

    def _engine(self) -> "Engine":
        if self._loaded is None:
            key = (self._found(), self._device, self._precision)
            self._tried = True
            with _LOADING:
                self._loaded = _ENGINES[key] = _ENGINES.get(key) or _load(*key)
        return self._loaded


def _load(checkpoint: Checkpoint, device: str, precision: str) -> "Engine":
    with waiting("Loading torch and transformers"):
        import_in_turn("ali_agent.models.local.loading")
    from ali_agent.models.local.loading import load_engine

    return load_engine(checkpoint, device, precision)
