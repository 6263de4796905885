"""What the engine needs from a loaded model."""

from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor

from ali_agent.models.local.blocks import Blocks

FLOATS = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@dataclass
class Piece:
    """The next tokens of one sequence."""

    tokens: list[int]
    start: int  # The first token's position.
    past: Any  # Where the sequence's keys and values are: its block numbers, or a transformers cache.
    wanted: int = 0  # How many of the last tokens need logits.


class Network(Protocol):
    """A model at one precision on one device.

    The precision is fp32, bf16, fp16, int8, or `exact`: fp32 arithmetic on weights that stay as stored.
    """

    device: torch.device
    description: dict[str, str]
    blocks: Blocks | None  # None if it runs one sequence at a time, and shares nothing between them.

    def read(self, pieces: list[Piece]) -> Tensor:
        """A state for each wanted token, in order."""

    def logits(self, states: Tensor, tokens: list[int] | None = None) -> Tensor:
        """For each state, the logits of `tokens` or of the whole vocabulary, in fp32 on the device."""
