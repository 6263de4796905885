"""One layer of a `Decoder`, as its two halves: before attention and after it."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import rms_norm, silu

from ali_agent.models.local import kernels
from ali_agent.models.local.attention import Cache, Heads, KernelCache
from ali_agent.models.local.int8 import KernelProduct
from ali_agent.models.local.parts import Parts


class Step(NamedTuple):
    """What all the layers need to know about the tokens of one step."""

    cache: Cache
    places: Tensor  # Where each token's key and value go, as [token, (block, offset)].
    turns: Tensor  # The cosines and then the sines of the rotary angles, as [token, 1, width].


class Layer:
    def __init__(self, parts: Parts, config: Any, heads: Heads, index: int) -> None:
        self._index, self._heads, self._epsilon = index, heads, float(config.rms_norm_eps)
        self._residual = float(getattr(config, "residual_multiplier", 1))
        # SmolLM3 gives every fourth layer no positions.
        self._rotary = config.model_type != "smollm3" or bool(config.no_rope_layers[index])
        layer = f"model.layers.{index}"
        attention, mlp = f"{layer}.self_attn", f"{layer}.mlp"
        self._attention_norm = parts.vector(f"{layer}.input_layernorm")
        self._mlp_norm = parts.vector(f"{layer}.post_attention_layernorm")
        self._mix = parts.linear(f"{attention}.q_proj", f"{attention}.k_proj", f"{attention}.v_proj")
        self._attention_out = parts.linear(f"{attention}.o_proj")
        self._gate_and_up = parts.linear(f"{mlp}.gate_proj", f"{mlp}.up_proj")
        self._down = parts.linear(f"{mlp}.down_proj")
        self._head_norms = None
        if config.model_type == "qwen3":  # It normalises each head of the queries and the keys.
            counts = {f"{attention}.q_norm": heads.queries, f"{attention}.k_norm": heads.keys}
            self._head_norms = torch.cat([parts.vector(name).expand(n, -1) for name, n in counts.items()])
        # Between products that stream their weights through the processor's caches, each small operation of
        # torch's starts cold. So where nothing is added to the plain layer, kernels/layer.c does them all.
        linears = (self._mix, self._attention_out, self._gate_and_up, self._down)
        structs = [linear.struct for linear in linears if isinstance(linear, KernelProduct)]
        plain = len(structs) == len(linears) and self._head_norms is None and KernelCache.suits(heads)
        self._structs = structs if plain else None

    def begin(self, states: Tensor, step: Step) -> Tensor:
        """Stores the tokens' keys and values, and gives their queries as [token, head, width]."""
        heads, keys, values = self._heads, step.cache.keys[self._index], step.cache.values[self._index]
        if self._structs:
            queries = torch.empty(len(states), heads.queries, heads.width)
            inputs = (states, len(states), self._attention_norm, self._epsilon, self._structs[0])
            cache = (step.places, keys, values, heads.queries, heads.keys, heads.width)
            turns = step.turns if self._rotary else None
            kernels.call("begin_layer", *inputs, turns, *cache, queries, torch.get_num_threads())
            return queries
        mixed = self._mix(self._norm(states, self._attention_norm)).view(len(states), -1, heads.width)
        asked = mixed[:, : -heads.keys]
        if self._head_norms is not None:
            asked = self._norm(asked, None) * self._head_norms
        if self._rotary:
            (x, y), (cos, sin) = asked.chunk(2, -1), step.turns.chunk(2, -1)
            asked = torch.cat([(x * cos).addcmul_(y, sin, value=-1), (y * cos).addcmul_(x, sin)], -1)
        places = step.places.unbind(1)
        keys[places] = asked[:, heads.queries :].to(keys.dtype)
        values[places] = mixed[:, -heads.keys :].to(values.dtype)
        return asked[:, : heads.queries]

    def end(self, states: Tensor, seen: Tensor) -> None:
        """Adds to `states` what attention saw, and then what the gated MLP makes of them."""
        if self._structs:
            _, attention_out, gate_and_up, down = self._structs
            mlp = (self._mlp_norm, self._epsilon, gate_and_up, down, self._residual)
            kernels.call("end_layer", states, seen, len(states), attention_out, *mlp, torch.get_num_threads())
            return
        states.add_(self._attention_out(seen.flatten(1)), alpha=self._residual)
        gate, up = self._gate_and_up(self._norm(states, self._mlp_norm)).chunk(2, 1)
        states.add_(self._down(silu(gate).mul_(up)), alpha=self._residual)

    def _norm(self, states: Tensor, weight: Tensor | None) -> Tensor:
        return rms_norm(states, states.shape[-1:], weight, self._epsilon)
