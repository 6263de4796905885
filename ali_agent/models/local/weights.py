"""Reads a checkpoint's tensors one at a time, so that the whole model never has to be in memory."""

import json
import math
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor

from ali_agent.errors import InputError
from ali_agent.models.local.checkpoint import Checkpoint

_WEIGHT_FILES = ("model.safetensors", "pytorch_model.bin")


class Weights:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint.base or checkpoint
        self.adapter = checkpoint if checkpoint.base else None
        self.shapes: dict[str, list[int]] = {}
        self._files: dict[str, Path] = {}
        for path in _weight_files(self.checkpoint):
            if path.suffix == ".safetensors":
                with safe_open(path, "pt") as file:
                    shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
            else:
                shapes = {name: list(tensor.shape) for name, tensor in _pickled(path).items()}
            self.shapes |= shapes
            self._files |= dict.fromkeys(shapes, path)
        self.parameters = sum(math.prod(shape) for shape in self.shapes.values())

    def shape(self, name: str) -> list[int]:
        if name not in self.shapes:
            raise InputError(f"Its weights lack {name}.")
        return self.shapes[name]

    def __getitem__(self, name: str) -> Tensor:
        """A mapped tensor. What is read of it counts as memory only for as long as it is held."""
        self.shape(name)
        if self._files[name].suffix != ".safetensors":
            return _pickled(self._files[name])[name]
        with safe_open(self._files[name], "pt") as file:
            tensor: Tensor = file.get_tensor(name)
            return tensor

    def joined(self, names: list[str]) -> Tensor:
        return self[names[0]] if len(names) == 1 else torch.cat([self[name] for name in names])


def _pickled(path: Path) -> dict[str, Tensor]:
    tensors: dict[str, Tensor] = torch.load(path, "cpu", weights_only=True, mmap=True)
    return tensors


def _weight_files(checkpoint: Checkpoint) -> list[Path]:
    """Downloads the files if need be."""
    path = checkpoint.file(*(name + index for name in _WEIGHT_FILES for index in ("", ".index.json")))
    if path is None:
        raise InputError(f"It has no {' or '.join(_WEIGHT_FILES)}. For a GGUF file, use a server.")
    if path.suffix != ".json":
        return [path]
    shards = []
    for name in sorted(set(json.loads(path.read_bytes())["weight_map"].values())):
        if (shard := checkpoint.file(name)) is None:
            raise InputError(f"Its weights lack the file {name}.")
        shards.append(shard)
    return shards
