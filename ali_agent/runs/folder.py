"""Makes, locks and writes a run's folder."""

import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from ali_agent import __version__
from ali_agent.errors import InputError
from ali_agent.models import refuse_written_keys
from ali_agent.runs import files
from ali_agent.runs.formats import FORMAT
from ali_agent.runs.job import Item, Job
from ali_agent.runs.store import Run, kept_in

INTERRUPTED = "It was interrupted, or is still running."
_KEEPING = threading.Lock()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The operating system holds the lock, so it ends with its process, however that ends."""
    lock = FileLock(folder / files.LOCK, timeout=0.5)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(
            f"Another process is working on {folder}. If it stops early, use: ali-agent resume {folder}"
        ) from None
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}). Choose another folder.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def created(job: Job, folder: Path, others: Sequence[Path] = ()) -> Iterator[None]:
    """A run with no work done. An InputError in the block takes it away again, if it is still `unused`.

    `others` are the folders of the runs that start with it. They share a budget, and stay or go together.
    """
    refuse_written_keys(job.settings)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    manifest = {"format": FORMAT, "version": __version__, "kind": job.kind, "started": time.time()}
    manifest |= {"params": job.params, "settings": job.settings.model_dump(), "stopped": INTERRUPTED}
    manifest |= {
        "gate": dict(job.gate),
        "shares_budget": [os.path.relpath(other, folder) for other in others],
    }
    _refuse_taken(folder)
    with locked(folder):
        _refuse_taken(folder)
        files.write_whole(folder / files.MANIFEST, [manifest], indent=1)
    try:
        yield
    except InputError:
        if all(unused(Run(each)) for each in (folder, *others) if (each / files.MANIFEST).exists()):
            with locked(folder):
                for name in files.CONTENTS:
                    (folder / name).unlink(missing_ok=True)
            (folder / files.LOCK).unlink(missing_ok=True)
            with suppress(OSError):
                for path in made:
                    (path / files.SIBLINGS).unlink(missing_ok=True)
                    path.rmdir()
        raise


def unused(run: Run) -> bool:
    """It has no items yet, or nothing has come of them."""
    answered = any(usage["calls"] for usage in run.usage().values())
    return not run.items() or not (answered or next(run.stream(), None))


class Writer:
    """Changes a run whose lock is held."""

    def __init__(self, run: Run) -> None:
        self.folder, self.manifest = run.folder, dict(run.manifest)
        self.kept = kept_in(run.folder)

    def update(self, **values: Any) -> None:
        self.manifest |= values
        files.write_whole(self.folder / files.MANIFEST, [self.manifest], indent=1)

    def items(self, make: Callable[[], Sequence[Item]]) -> list[dict[str, Any]]:
        """They are read back, so that a start sees just what a resume would."""
        if not (self.folder / files.ITEMS).exists():
            items = make()
            if len({item["id"] for item in items}) < len(items):
                raise InputError("Two items have the same id. Give each its own.")
            files.write_whole(self.folder / files.ITEMS, items)
        return Run(self.folder).items()

    def keep(self, name: str, make: Callable[[], Any]) -> Any:
        if name not in self.kept:
            value = files.without_keys(json.loads(json.dumps(make())))
            with _KEEPING, closing(files.Log(self.folder / files.KEPT)) as log:
                if name not in self.kept:
                    log.append({"name": name, "value": value})
                    self.kept[name] = value
        return self.kept[name]


def _refuse_taken(folder: Path) -> None:
    if (folder / files.MANIFEST).exists():
        raise InputError(
            f"{folder} already holds a run. Choose another --out, or go on with: ali-agent resume {folder}"
        )
    for name in files.CONTENTS:
        if (folder / name).exists():
            raise InputError(f"A run would overwrite {folder / name}. Choose another --out.")
