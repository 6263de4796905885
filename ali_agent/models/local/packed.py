"""Runs pieces of many sequences through a model as one row of tokens, with no padding.

Only attention needs to know where one sequence ends, so that is the one part of the model that we replace.
"""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

ATTENTION = "ali_agent_packed"
# Architectures whose layers mix tokens by plain causal attention and nothing else.
_PLAIN = ("llama", "granite", "smollm3", "mistral", "qwen2", "qwen3")


@dataclass
class Piece:
    """The next tokens of one sequence."""

    tokens: list[int]
    start: int  # The first token's position.
    past: Any  # Keys and values, as [layer, 2, head, position, dimension]. A pass adds the piece's.
    wanted: int = 0  # How many of the last tokens need logits.


def can_pack(config: Any) -> bool:
    windowed = getattr(config, "sliding_window", None) and getattr(config, "use_sliding_window", True)
    # These rescale every position by the longest sequence in a pass.
    rescaled = (getattr(config, "rope_parameters", None) or {}).get("rope_type") in ("dynamic", "longrope")
    return config.model_type in _PLAIN and not windowed and not rescaled


def empty_past(config: Any, length: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
    shape = (config.num_hidden_layers, 2, config.num_key_value_heads, length, width)
    return torch.empty(shape, dtype=dtype, device=device)


def packed_logits(model: Any, pieces: list[Piece]) -> Tensor:
    """A row of logits for each wanted token, in order."""
    device = pieces[0].past.device
    tokens: list[int] = []
    positions: list[int] = []
    rows: list[int] = []
    masks: list[Tensor | None] = []
    for piece in pieces:
        count = len(piece.tokens)
        tokens += piece.tokens
        positions += range(piece.start, piece.start + count)
        rows += range(len(tokens) - piece.wanted, len(tokens))
        future = torch.full((count, piece.start + count), -torch.inf, dtype=piece.past.dtype, device=device)
        masks.append(future.triu(piece.start + 1) if count > 1 else None)
    output = model(
        input_ids=torch.tensor([tokens], device=device),
        position_ids=torch.tensor([positions], device=device),
        logits_to_keep=torch.tensor(rows or [0], device=device),
        use_cache=False,
        pieces=list(zip(pieces, masks, strict=True)),
    )
    logits: Tensor = output.logits[0, : len(rows)]
    return logits


def _attend(
    module: Any,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    pieces: list[tuple[Piece, Tensor | None]],
    scaling: float,
    **_: Any,
) -> tuple[Tensor, None]:
    given, heads, width = query.dtype, key.shape[1], key.shape[3]
    query = query.to(pieces[0][0].past.dtype)
    sizes = [len(piece.tokens) for piece, _mask in pieces]
    outputs = []
    for (piece, mask), asked, new in zip(
        pieces,
        query.split_with_sizes(sizes, 2),
        torch.cat([key, value]).split_with_sizes(sizes, 2),
        strict=True,
    ):
        past = piece.past[module.layer_idx, :, :, : piece.start + len(piece.tokens)]
        past[:, :, piece.start :] = new
        keys, values = past[:1], past[1:]
        if mask is None:  # The heads that share keys become rows, so that the keys are read once.
            seen = scaled_dot_product_attention(
                asked.reshape(1, heads, -1, width), keys, values, scale=scaling
            )
            outputs.append(seen.reshape(1, 1, -1, width))
        else:
            seen = scaled_dot_product_attention(asked, keys, values, mask, scale=scaling, enable_gqa=True)
            outputs.append(seen.transpose(1, 2))
    return torch.cat(outputs, 1).to(given), None


AttentionInterface.register(ATTENTION, _attend)
