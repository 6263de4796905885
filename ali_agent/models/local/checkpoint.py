"""Finds a model on the Hugging Face Hub or on disk."""

from pathlib import Path
from typing import NamedTuple

from ali_agent.errors import InputError
from ali_agent.text import digest, shorten


class Checkpoint(NamedTuple):
    name: str  # A repository, or an absolute folder.
    revision: str  # The repository's commit, or a hash of the folder's listing.
    on_hub: bool

    @property
    def pinned(self) -> dict[str, str]:
        """Arguments that make `from_pretrained` load this very revision."""
        return {"revision": self.revision} if self.on_hub else {}


def folder_on_disk(name: str) -> Path | None:
    """The model's own folder, or its download from the Hub. None if it is not on this machine yet."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder

    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(name, "config.json")
    except ValueError:  # It is not the name of a repository.
        return None
    return Path(config).parent if isinstance(config, str) else None


def find_checkpoint(name: str) -> Checkpoint:
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise InputError(f"{folder} holds no config.json. Name a folder that `save_pretrained` wrote.")
        files = [(path.name, path.stat()) for path in sorted(folder.iterdir()) if path.is_file()]
        listing = digest(*((name, stat.st_size, stat.st_mtime_ns) for name, stat in files))
        return Checkpoint(str(folder.resolve()), listing, on_hub=False)
    if name.startswith((".", "/", "~")):
        raise InputError(f"There is no folder {folder}.")

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        # A model that is already here is used as it is: a run needs no network, and a resume no new weights.
        cached = try_to_load_from_cache(name, "config.json")
        config = cached if isinstance(cached, str) else hf_hub_download(name, "config.json")
    except (OSError, ValueError) as error:
        raise InputError(
            "It is not a folder, and Hugging Face did not give it. Check the name and the network, and set "
            f"HF_TOKEN if the model is gated. ({shorten(str(error).splitlines()[0], 120)})"
        ) from None
    return Checkpoint(name, Path(config).parent.name, on_hub=True)
