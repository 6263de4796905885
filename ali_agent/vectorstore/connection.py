"""Opens Chroma: a folder that this process holds alone, or a server."""

import threading
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import chromadb
import httpx
from chromadb.api import ClientAPI
from chromadb.config import Settings
from chromadb.errors import ChromaError
from filelock import FileLock, Timeout

from ali_agent.errors import InputError

_WAIT_SECONDS = 3
_SERVER_SECONDS = 10

# Chroma's table of open folders and a file lock's count of holders are both unsafe across threads.
_OPENING = threading.Lock()


class Connection:
    """A Chroma client. Connections to one folder within a process share its lock and its database."""

    def __init__(self, folder: Path, url: str | None) -> None:
        with _OPENING, ExitStack() as stack:
            self.client = _connect(url) if url else _open(folder, stack)
            stack.callback(self.client.close)  # type: ignore[attr-defined]
            self._stack = stack.pop_all()

    def close(self) -> None:
        with _OPENING:
            self._stack.close()


def _settings() -> Settings:
    return Settings(anonymized_telemetry=False, _env_file=None)  # type: ignore[call-arg]


def _open(folder: Path, stack: ExitStack) -> ClientAPI:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Two processes that write to one Chroma folder lose records, and can damage it for good.
        lock = FileLock(folder / "ali-agent.lock", thread_local=False, is_singleton=True)
        stack.enter_context(lock.acquire(timeout=_WAIT_SECONDS))
        return chromadb.PersistentClient(folder, settings=_settings())
    except Timeout as error:
        raise InputError(
            f"Another process is using the memory in {folder}. Wait for it, name another --memory-dir, "
            "or share one memory through `chroma run` and --memory-url."
        ) from error
    except (OSError, ChromaError) as error:
        raise InputError(
            f"The memory in {folder} cannot be opened ({error}). Name another --memory-dir."
        ) from error


def _connect(url: str) -> ClientAPI:
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise InputError("--memory-url must look like http://localhost:8000, with no name or password.")
        url, secure = url.rstrip("/"), parts.scheme == "https"
        # Chroma's own client would wait for ever on a server that does not answer.
        httpx.get(f"{url}/api/v2/heartbeat", timeout=_SERVER_SECONDS).raise_for_status()
        port = parts.port or (443 if secure else 80)
        return chromadb.HttpClient(url, port, ssl=secure, settings=_settings())
    except InputError:
        raise
    except Exception as error:  # Chroma raises a bare Exception for a proxy's error page.
        raise InputError(
            f"No Chroma server answers at {url}. Start one with `chroma run`, or correct --memory-url."
        ) from error
