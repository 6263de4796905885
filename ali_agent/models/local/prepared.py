"""Keeps a model's int8 matrices on disk, a file for each, and maps them into memory.

A file appears whole or not at all, so preparation that is interrupted goes on where it stopped, and
processes that start together can prepare the same model.
"""

import mmap
import shutil
import tempfile
import warnings
from pathlib import Path

import torch
from torch import Tensor

from ali_agent.home import cache_home
from ali_agent.models.local import int8, kernels
from ali_agent.models.local.weights import Weights
from ali_agent.text import digest
from ali_agent.waiting import say

_FORMAT = 1  # Raise it when int8.py changes what it writes.


class Prepared:
    def __init__(self, weights: Weights) -> None:
        self._weights, checkpoint = weights, weights.checkpoint
        model = cache_home() / "int8" / f"{Path(checkpoint.name).name}-{digest(checkpoint.name)}"
        self._folder = model / checkpoint.commit / f"format-{_FORMAT}{'-vnni' if kernels.has_vnni() else ''}"
        self._writable = True
        for revision in model.glob("*"):  # A folder that is trained again and again must not fill the disk.
            if revision != self._folder.parent:
                shutil.rmtree(revision, ignore_errors=True)

    @property
    def begun(self) -> bool:
        return self._folder.is_dir()

    def linear(self, names: list[str]) -> int8.Linear:
        """The product with these weight matrices, stacked."""
        shapes = [self._weights.shape(name) for name in names]
        shape = int8.Shape(sum(outputs for outputs, _ in shapes), shapes[0][1])
        path = self._folder / names[0]
        if not (path.is_file() and path.stat().st_size == shape.bytes):
            matrix = int8.quantised(self._weights.joined(names))
            if not self._stored(matrix, path):
                return int8.linear(matrix, shape)
        return int8.linear(_mapped(path), shape)

    def _stored(self, matrix: Tensor, path: Path) -> bool:
        try:
            if self._writable:
                self._folder.mkdir(parents=True, exist_ok=True)
                with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                    (draft := Path(scratch) / path.name).write_bytes(matrix.numpy().data)
                    draft.replace(path)
        except OSError as error:
            self._writable = False
            say(f"The int8 weights cannot be kept in {self._folder} ({error}), so each start prepares them.")
        return self._writable


def _mapped(path: Path) -> Tensor:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # That it is read-only.
        return torch.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), dtype=torch.uint8)
