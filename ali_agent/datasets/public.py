"""Public files: read from `ALI_AGENT_DATA`, or downloaded once from a pinned commit and checked."""

import hashlib
import os
from pathlib import Path

from ali_agent.datasets.files import read_bytes
from ali_agent.datasets.tables import read_rows
from ali_agent.errors import InputError
from ali_agent.home import cache_home

_PINS = Path(__file__).with_name("files.tsv")
_HOST = "https://raw.githubusercontent.com"
_TIMEOUT = 30


def local_file(name: str) -> Path | None:
    """Where the file `name` already is, if anywhere."""
    folders = [os.environ.get("ALI_AGENT_DATA"), _cache()]
    paths = (Path(folder).expanduser() / name for folder in folders if folder)
    return next((path for path in paths if path.is_file()), None)


def public_file(name: str, *, exact: bool = False) -> Path:
    """The path of a file of files.tsv, such as `xstest/xstest_prompts.csv`.

    With `exact`, a copy that is already here must match its checksum too.
    """
    pin = next((row for row in read_rows(_PINS) if row["file"] == name), None)
    if path := local_file(name):
        if exact and pin and hashlib.sha256(read_bytes(path)).hexdigest() != pin["sha256"]:
            raise InputError(
                f"{path} does not match its checksum. Delete it, and it will be downloaded again."
            )
        return path
    place = Path(os.environ.get("ALI_AGENT_DATA") or _cache()) / name
    if pin is None:
        raise InputError(f"{name} cannot be downloaded. Get it from its authors and save it as {place}.")

    import pooch

    host = os.environ.get("ALI_AGENT_DATA_URL") or _HOST
    url = f"{host.rstrip('/')}/{pin['repo']}/{pin['commit']}/{pin['path']}"
    path = _cache() / name
    try:
        download = pooch.HTTPDownloader(timeout=_TIMEOUT)
        pooch.retrieve(url, f"sha256:{pin['sha256']}", path.name, path.parent, downloader=download)
    except OSError as error:
        raise InputError(
            f"Could not download {url} ({type(error).__name__}). Try again, or fetch it elsewhere and "
            f"save it as {place}."
        ) from error
    except ValueError as error:
        raise InputError(
            f"The download of {url} does not match its checksum and was discarded. Try again, or save a copy "
            f"with sha256 {pin['sha256']} as {place}."
        ) from error
    return path


def _cache() -> Path:
    return cache_home() / "data"
