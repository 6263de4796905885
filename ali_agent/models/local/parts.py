"""Makes the parts of a `Decoder` from a checkpoint's tensors, at one precision on one device."""

from itertools import accumulate

import torch
from torch import Tensor
from torch.nn.functional import linear

from ali_agent.compute import give_way_to_exit
from ali_agent.models.local.adapter import read_updates
from ali_agent.models.local.int8 import Linear, Shape
from ali_agent.models.local.network import FLOATS
from ali_agent.models.local.prepared import Prepared
from ali_agent.models.local.weights import Weights


class Parts:
    def __init__(self, weights: Weights, device: torch.device, precision: str) -> None:
        self._weights, self._device, self._precision = weights, device, precision
        self._type = FLOATS.get(precision, torch.float32)
        self._prepared = Prepared(weights) if precision == "int8" else None
        preparing = self._prepared and not self._prepared.begun
        self.activity = "Preparing, once, the int8 weights of" if preparing else "Loading"
        self.updates = read_updates(weights, self._type, device)  # Each leaves when its layer is made.

    def vector(self, layer: str) -> Tensor:
        return self._placed([f"{layer}.weight"])

    def linear(self, *layers: str) -> Linear:
        """Linear layers that read the same input, as one product with their outputs side by side."""
        give_way_to_exit()
        names, biases = ([f"{layer}.{kind}" for layer in layers] for kind in ("weight", "bias"))
        product = self._product(names)
        bias = self._placed(biases) if biases[0] in self._weights.shapes else None
        edges = list(accumulate((self._weights.shape(name)[0] for name in names), initial=0))
        updates = [
            (slice(edges[index], edges[index + 1]), self.updates.pop(layer))
            for index, layer in enumerate(layers)
            if layer in self.updates
        ]

        def apply(values: Tensor) -> Tensor:
            output = product(values)
            for columns, update in updates:
                output[:, columns] += update(values)
            return output if bias is None else output.add_(bias)

        return apply if updates or bias is not None else product

    def _product(self, names: list[str]) -> Linear:
        weights = self._weights
        if self._prepared and Shape(*weights.shape(names[0])).suits:
            return self._prepared.linear(names)
        if self._precision == "exact":  # It reads the weights at each use, so that any model fits.
            return lambda values: torch.cat([widened_product(values, weights[name]) for name in names], 1)
        matrix = self._placed(names)
        return lambda values: linear(values, matrix)

    def _placed(self, names: list[str]) -> Tensor:
        return self._weights.joined(names).to(self._device, self._type, copy=True)


def widened_product(values: Tensor, weight: Tensor) -> Tensor:
    """The product in fp32, with only a slice of the weights widened at a time."""
    return torch.cat(
        [linear(values, rows.to(values.device).float()) for rows in torch.split(weight, 1024)], -1
    )
