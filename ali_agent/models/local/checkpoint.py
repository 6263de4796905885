"""Finds a model, or a LoRA adapter and its base model, on the Hugging Face Hub or on disk."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from ali_agent.errors import InputError
from ali_agent.installs import require
from ali_agent.text import digest, shorten
from ali_agent.waiting import waiting

ADAPTER_CONFIG = "adapter_config.json"
_CONFIGS = ("config.json", ADAPTER_CONFIG)


class Checkpoint(NamedTuple):
    name: str  # A repository, or an absolute folder.
    commit: str  # The repository's commit, or a hash of the folder's listing.
    on_hub: bool
    base: "Checkpoint | None" = None  # The model to which this is an adapter.

    @property
    def revision(self) -> str:
        """Changes whenever the weights do, be they an adapter's or its base model's."""
        return digest(self.commit, self.base.commit) if self.base else self.commit

    @property
    def pinned(self) -> dict[str, str]:
        """Arguments that make `from_pretrained` load this very revision."""
        return {"revision": self.commit} if self.on_hub else {}

    def file(self, *names: str) -> Path | None:
        """The first of these files that the checkpoint has. It is downloaded if need be."""
        if self.on_hub:
            return _cached(self.name, names, self.commit) or _downloaded(self.name, names, self.commit)
        return next((path for name in names if (path := Path(self.name) / name).is_file()), None)


def folder_on_disk(name: str) -> Path | None:
    """The folder of the model's config.json, which for an adapter is its base model's.

    None if it is not on this machine yet.
    """
    try:
        config = _config_on_disk(name)
        if config and config.name == ADAPTER_CONFIG:
            config = _config_on_disk(_base_name(config))
    except (ValueError, InputError, ImportError):  # Loading the model says what is wrong.
        return None
    return config.parent if config else None


def find_checkpoint(name: str) -> Checkpoint:
    require("torch", "transformers")
    checkpoint, config = _find(name)
    if config.name != ADAPTER_CONFIG:
        return checkpoint
    base_name = _base_name(config)
    try:
        base, config = _find(base_name)
    except InputError as error:
        raise InputError(f"It is an adapter for {base_name}, which cannot be found. {error}") from None
    if config.name == ADAPTER_CONFIG:
        raise InputError(
            f"It is an adapter for {base_name}, which is itself an adapter. Merge that one first."
        )
    return checkpoint._replace(base=base)


def _find(name: str) -> tuple[Checkpoint, Path]:
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not (config := _config_on_disk(name)):
            raise InputError(f"{folder} holds no config.json. Name a folder that `save_pretrained` wrote.")
        files = [(path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file()]
        listing = digest(*((name, stat.st_size, stat.st_mtime_ns) for name, stat in files))
        return Checkpoint(str(folder.resolve()), listing, on_hub=False), config
    if name.startswith((".", "/", "~")):
        raise InputError(f"There is no folder {folder}.")
    try:
        # A model that is already here is used as it is: a run needs no network, and a resume no new weights.
        if config := _cached(name, _CONFIGS) or _downloaded(name, _CONFIGS):
            return Checkpoint(name, config.parent.name, on_hub=True), config
        cause = "It has no config.json."
    except (OSError, ValueError) as error:
        cause = shorten(str(error).splitlines()[0], 120)
    raise InputError(
        "It is not a folder, and Hugging Face did not give it. Check the name and the network, and set "
        f"HF_TOKEN if the model is gated. ({cause})"
    )


def _config_on_disk(name: str) -> Path | None:
    if (folder := Path(name).expanduser()).is_dir():
        return Checkpoint(str(folder), "", on_hub=False).file(*_CONFIGS)
    return _cached(name, _CONFIGS)


def _base_name(adapter_config: Path) -> str:
    try:
        name = json.loads(adapter_config.read_bytes())["base_model_name_or_path"]
    except (OSError, ValueError, LookupError, TypeError):
        name = None
    if not (name and isinstance(name, str)):
        raise InputError(f"{adapter_config} does not name a model under base_model_name_or_path.")
    return name


def _cached(repository: str, names: tuple[str, ...], commit: str | None = None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(repository, name, revision=commit) for name in names)
    return next((Path(path) for path in found if isinstance(path, str)), None)


def _downloaded(repository: str, names: tuple[str, ...], commit: str | None = None) -> Path | None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import LocalEntryNotFoundError, RemoteEntryNotFoundError
    from tqdm import tqdm

    class Progress(tqdm):  # type: ignore[misc]
        def __init__(self, **options: Any) -> None:
            super().__init__(total=options.get("total"), initial=options.get("initial", 0), disable=True)

        def update(self, n: float | None = 1) -> None:
            self.n += n or 0
            wait.done = self.n / self.total if self.total else None

    failures = []
    for name in names:
        try:
            with waiting(f"Downloading {name} of {repository}") as wait:
                return Path(hf_hub_download(repository, name, revision=commit, tqdm_class=Progress))
        except RemoteEntryNotFoundError:
            continue
        except LocalEntryNotFoundError as error:
            # There is no network, or this is a mirror's way to say that a file is absent.
            failures.append(error)
    if failures:
        raise failures[0]
    return None
