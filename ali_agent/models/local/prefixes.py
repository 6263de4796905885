"""Keeps what the model has read, so that prompts with the same opening compute it once."""

from collections import OrderedDict
from collections.abc import Sequence

from torch import Tensor

BLOCK = 4  # Tokens.


def block_keys(tokens: Sequence[int]) -> list[int]:
    """A key for each whole block, which stands for all the tokens up to its end."""
    keys = [0]
    for start in range(0, len(tokens) - BLOCK + 1, BLOCK):
        keys.append(hash((keys[-1], *tokens[start : start + BLOCK])))
    return keys[1:]


class Prefixes:
    """Blocks of keys and values. The least recently used go first, and a block before those it follows."""

    def __init__(self, most_bytes: int) -> None:
        self._blocks: OrderedDict[int, Tensor] = OrderedDict()
        self._most_bytes = most_bytes

    def known(self, keys: list[int]) -> int:
        """How many of the first blocks are here."""
        return next((index for index, key in enumerate(keys) if key not in self._blocks), len(keys))

    def restore(self, keys: list[int], past: Tensor) -> int:
        """Copies the known blocks into `past`, and gives their length in tokens."""
        known = keys[: self.known(keys)]
        for index, key in enumerate(known):
            past[..., index * BLOCK : (index + 1) * BLOCK, :] = self._blocks[key]
        self._touch(known)
        return len(known) * BLOCK

    def store(self, keys: list[int], past: Tensor) -> None:
        for index, key in enumerate(keys):
            if key not in self._blocks:
                self._blocks[key] = past[..., index * BLOCK : (index + 1) * BLOCK, :].clone()
        self._touch(keys)
        while len(self._blocks) * past[..., :BLOCK, :].nbytes > self._most_bytes:
            self._blocks.popitem(last=False)

    def _touch(self, keys: list[int]) -> None:
        for key in reversed(keys):
            self._blocks.move_to_end(key)
