"""The Llama family of models, written to run pieces of many sequences as one row of tokens, unpadded."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, rms_norm
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

from ali_agent.compute import give_way_to_exit
from ali_agent.models.local import kernels
from ali_agent.models.local.adapter import refuse_unused
from ali_agent.models.local.attention import Cache, Heads, KernelCache, Span
from ali_agent.models.local.blocks import Blocks
from ali_agent.models.local.devices import cache_blocks, reserve
from ali_agent.models.local.layers import Layer, Step
from ali_agent.models.local.network import FLOATS, Piece
from ali_agent.models.local.parts import Parts
from ali_agent.models.local.weights import Weights
from ali_agent.waiting import waiting

_FAMILY = ("llama", "granite", "smollm3", "mistral", "qwen2", "qwen3")
_EMBEDDING = "model.embed_tokens"


def is_decoder(config: Any, weights: Weights) -> bool:
    """Whether `Decoder` computes what transformers would for this model."""
    if config.model_type not in _FAMILY or f"{_EMBEDDING}.weight" not in weights.shapes:
        return False
    windowed = getattr(config, "sliding_window", None) and getattr(config, "use_sliding_window", True)
    rescaled = config.rope_parameters["rope_type"] in ("dynamic", "longrope")  # By the longest sequence.
    quantised = getattr(config, "quantization_config", None)
    return config.hidden_act == "silu" and not (windowed or rescaled or quantised)


class Decoder:
    def __init__(self, weights: Weights, config: Any, device: torch.device, precision: str) -> None:
        self.device, self.description = device, {"device": str(device), "precision": precision}
        self._config = config
        self._type = FLOATS.get(precision, torch.float32)
        width = getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        counts = (config.num_hidden_layers, config.num_attention_heads, config.num_key_value_heads)
        self._heads = Heads(*counts, width, getattr(config, "attention_multiplier", width**-0.5))
        self._frequencies, self._rotary_scale = _rotary_frequencies(config, width, device)
        reserve(self, weights.parameters, precision, mapped=precision == "int8" and kernels.available())
        self._load(weights, precision)
        by_kernel = precision == "int8" and KernelCache.suits(self._heads)
        stored = torch.float16 if precision == "int8" else self._type
        capacity, kept = cache_blocks(self._heads.block_bytes(stored), device)
        self._cache = (
            KernelCache(self._heads, capacity) if by_kernel else Cache(self._heads, capacity, stored, device)
        )
        self.blocks: Blocks | None = Blocks(capacity, kept, self._cache.copy)

    def read(self, pieces: list[Piece]) -> Tensor:
        spans = [Span(piece.start, len(piece.tokens), piece.past) for piece in pieces]
        step = Step(self._cache, self._cache.places(spans), self._turns(spans))
        attend = self._cache.attention(spans)
        tokens = torch.tensor([token for piece in pieces for token in piece.tokens])
        states = self._embedding[tokens].to(self.device, self._type)
        states *= getattr(self._config, "embedding_multiplier", 1.0)
        for index, layer in enumerate(self._layers):
            give_way_to_exit()
            queries = layer.begin(states, step)
            if layer is self._layers[-1]:  # Other tokens need only their keys and values from this layer.
                rows, spans = _wanted(pieces)
                queries, states = queries[rows], states[rows]
                if not rows:
                    return states
                attend = self._cache.attention(spans)
            layer.end(states, attend(index, queries))
        return rms_norm(states, states.shape[-1:], self._last_norm, self._config.rms_norm_eps)

    def logits(self, states: Tensor, tokens: list[int] | None = None) -> Tensor:
        if tokens is None:
            logits = self._output(states).float()
        else:
            logits = linear(states.float(), self._output_rows[tokens].to(self.device, torch.float32))
        return logits.div_(getattr(self._config, "logits_scaling", 1.0))

    def _turns(self, spans: list[Span]) -> Tensor:
        positions = [position for span in spans for position in range(span.position, span.end)]
        angles = torch.tensor(positions, device=self.device)[:, None, None] * self._frequencies
        return (torch.cat([angles.cos(), angles.sin()], -1) * self._rotary_scale).to(self._type)

    def _load(self, weights: Weights, precision: str) -> None:
        parts = Parts(weights, self.device, precision)
        with waiting(f"{parts.activity} {weights.checkpoint.name}") as wait:
            self._layers: list[Layer] = []
            for index in range(self._heads.layers):
                self._layers.append(Layer(parts, self._config, self._heads, index))
                wait.done = len(self._layers) / (self._heads.layers + 1)
            refuse_unused(parts.updates)
            output = _EMBEDDING if self._config.tie_word_embeddings else "lm_head"
            self._output, self._last_norm = parts.linear(output), parts.vector("model.norm")
        # These two stay mapped from the checkpoint, since a run reads few of their rows.
        self._embedding, self._output_rows = weights[f"{_EMBEDDING}.weight"], weights[f"{output}.weight"]


def _wanted(pieces: list[Piece]) -> tuple[list[int], list[Span]]:
    """The tokens that need logits, as rows of the step and as spans of their sequences."""
    rows, spans, end = list[int](), [], 0
    for piece in pieces:
        end += len(piece.tokens)
        if piece.wanted:
            rows += range(end - piece.wanted, end)
            spans.append(Span(piece.start + len(piece.tokens) - piece.wanted, piece.wanted, piece.past))
    return rows, spans


def _rotary_frequencies(config: Any, width: int, device: torch.device) -> tuple[Tensor, float]:
    """The angle by which each pair of dimensions turns for each position, and a factor for the result."""
    rope = config.rope_parameters
    if rope["rope_type"] == "default":
        return (1 / rope["rope_theta"] ** (torch.arange(0, width, 2) / width)).to(device), 1.0
    frequencies, factor = ROPE_INIT_FUNCTIONS[rope["rope_type"]](config)
    return frequencies.to(device), factor
