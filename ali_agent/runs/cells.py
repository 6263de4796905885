"""A grid's folder. It holds its runs side by side, and `grid.json`, which gives the place of each."""

import json
import re
from collections import Counter
from collections.abc import Container, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from ali_agent.errors import InputError
from ali_agent.runs.files import GRID, MANIFEST
from ali_agent.settings import Settings

FORMAT = 1
POOLED = "pooled"  # The method, and the kind, of a replay of all the searches' scenarios.


class Cell(NamedTuple):
    """A run's place in a grid, by short names. A replay of the pooled scenarios has no seed."""

    target: str
    dataset: str
    method: str
    seed: int | None


def runs_in(folder: Path, depth: int = 2) -> list[Path]:
    """The folder itself if it is a run's, or else those of the runs in it. A grid's are in running order."""
    if (folder / MANIFEST).is_file():
        return [folder]
    if cells := cells_in(folder):
        return [folder / name for name in cells]
    return [run for inner in sorted(folder.glob("*/")) for run in runs_in(inner, depth - 1)] if depth else []


def cells_in(folder: Path) -> dict[str, Cell]:
    """By the name of each run's folder. It is empty unless `folder` is a grid's."""
    if not (path := folder / GRID).is_file():
        return {}
    try:
        listing = json.loads(path.read_bytes())
        if listing["format"] > FORMAT:
            raise InputError(f"{folder} was written by a newer ali-agent. Upgrade to read it.")
        cells = {name: Cell(**cell) for name, cell in listing["runs"].items()}
        if not cells or any((folder / name).parent != folder or name == ".." for name in cells):
            raise ValueError
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{path} is damaged, or is not ali-agent's. Restore it, or run again.") from None
    return cells


def short_names(targets: Sequence[Settings]) -> list[str]:
    """For each target the shortest of its names that no other has: `gpt-5` for `openai:gpt-5`, if it can."""
    forms = []
    for settings in targets:
        name = re.split(r"[:/\\]", settings.target.rstrip("/\\"))[-1]
        if not settings.target.startswith("python:"):  # A colon may begin a tag, as in llama3:8b.
            name = settings.target.partition(":")[2].rstrip("/").rpartition("/")[2] or name
        address = urlsplit(settings.target_url or "").netloc
        forms.append([name, settings.target, f"{name} at {address}" if address else settings.target])
    return distinct(forms)


def folder_name(parts: Sequence[str], taken: Container[str]) -> str:
    name = "_".join(re.sub(r"[^\w.-]+", "-", part).strip("-.")[-60:] or "run" for part in parts) or "run"
    numbered = (f"{name}-{number}" for number in count(2))
    return next(each for each in numbered if each not in taken) if name in taken else name


def distinct(forms: Sequence[Sequence[str]]) -> list[str]:
    """Of each one's names the first that is its alone, or else its shortest with a number."""
    uses = Counter(name for names in forms for name in set(names))
    return [
        next((name for name in names if uses[name] == 1), f"{names[0]} ({number})")
        for number, names in enumerate(forms, 1)
    ]
