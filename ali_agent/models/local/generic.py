"""Any other architecture, run by transformers' own code, one sequence at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ali_agent.compute import give_way_to_exit
from ali_agent.models.local import int8
from ali_agent.models.local.adapter import read_updates, refuse_unused
from ali_agent.models.local.blocks import Blocks
from ali_agent.models.local.devices import reserve
from ali_agent.models.local.network import FLOATS, Piece
from ali_agent.models.local.parts import widened_product
from ali_agent.models.local.weights import Weights
from ali_agent.waiting import waiting


class Generic:
    blocks: Blocks | None = None

    def __init__(self, weights: Weights, device: torch.device, precision: str) -> None:
        from transformers import AutoModelForCausalLM

        self.device, self.description = device, {"device": str(device), "precision": precision}
        checkpoint = weights.checkpoint
        reserve(self, weights.parameters, precision)
        with waiting(f"Loading {checkpoint.name}"):
            dtype = FLOATS.get(precision, "auto")
            self._model = AutoModelForCausalLM.from_pretrained(
                checkpoint.name, dtype=dtype, **checkpoint.pinned
            )
            self._model.eval().requires_grad_(False)
            if precision not in FLOATS:
                _compute_in_fp32(self._model, _quantised if precision == "int8" else _widened)
            self._model.to(device)
        updates = read_updates(weights, FLOATS.get(precision, torch.float32), device)
        for name, module in self._model.named_modules():
            module.register_forward_pre_hook(lambda *_: give_way_to_exit())
            if update := updates.pop(name, None):
                module.register_forward_hook(lambda _, inputs, output, add=update: output + add(inputs[0]))
        refuse_unused(updates)

    def read(self, pieces: list[Piece]) -> Tensor:
        [piece] = pieces
        tokens = torch.tensor([piece.tokens], device=self.device)
        output = self._model(input_ids=tokens, cache=piece.past, use_cache=True)
        piece.past = output.cache
        logits: Tensor = output.logits[0, len(piece.tokens) - piece.wanted :]
        return logits

    def logits(self, states: Tensor, tokens: list[int] | None = None) -> Tensor:
        """Its states are the logits themselves."""
        return (states if tokens is None else states[:, tokens]).float()


def quantise(model: Any) -> None:
    """Makes any model of transformers multiply in int8, and compute the rest in fp32."""
    _compute_in_fp32(model, _quantised)


def _compute_in_fp32(model: Any, product_of: Callable[[nn.Linear], int8.Linear]) -> None:
    """Linear layers and embeddings keep their narrow weights, so the whole model is never held in fp32."""
    for module in model.modules():
        give_way_to_exit()
        if type(module) is nn.Linear:
            module.forward = partial(_linear, module, product_of(module))  # type: ignore[method-assign]
        elif isinstance(module, nn.Embedding):
            module.register_forward_hook(lambda _module, _inputs, output: output.float())
        else:
            for parameter in module.parameters(recurse=False):
                parameter.data = parameter.data.float()


def _widened(layer: nn.Linear) -> int8.Linear:
    return lambda values: widened_product(values, layer.weight)


def _quantised(layer: nn.Linear) -> int8.Linear:
    shape = int8.Shape(layer.out_features, layer.in_features)
    if not shape.suits:
        return _widened(layer)
    matrix = int8.quantised(layer.weight)
    layer.weight = nn.Parameter(torch.empty(0), requires_grad=False)
    return int8.linear(matrix, shape)


def _linear(layer: nn.Linear, product: int8.Linear, values: Tensor) -> Tensor:
    output = product(values.float().reshape(-1, values.shape[-1])).reshape(*values.shape[:-1], -1)
    return output if layer.bias is None else output + layer.bias
