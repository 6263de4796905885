"""Linear layers in 8-bit integers, for x86 processors.

A few channels of a language model carry values far above the rest, which ruins plain quantisation. So inputs
and weights are both rotated by a Hadamard matrix, which leaves their product unchanged and spreads those
values out (the idea of QuaRot, Ashkboos et al. 2024). Each token has its own scale, so that what shares a
batch with it does not matter.
"""

import math
import platform
import warnings
from typing import Any

import torch
from torch import Tensor, nn

_BLOCK = 64
_ZERO = 128
_FBGEMM = "linear_with_input_q_dq_qweight_dq_output_fp32"


def available() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64") and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


def quantise(model: nn.Module) -> None:
    """Replaces the model's linear layers, one at a time, so that no second copy of the weights is made."""
    inputs = _Inputs()
    for parent in list(model.modules()):
        if not isinstance(parent, nn.Linear):
            for name, child in list(parent.named_children()):
                if type(child) is nn.Linear and child.in_features % _BLOCK == 0:
                    setattr(parent, name, _Linear(child, inputs))


class _Inputs:
    """Rotates and quantises a layer's input. Layers that read the same input share the work."""

    def __init__(self) -> None:
        matrix = torch.ones(1, 1)
        while len(matrix) < _BLOCK:
            matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
        self._rotation = matrix / math.sqrt(_BLOCK)
        # Without VNNI, pairs of products are summed in 16 bits, which full-range weights would overflow.
        features = torch.cpu.get_capabilities()
        vnni = features.get("avx512_vnni") or features.get("avx_vnni")
        self.weight_levels = 127 if vnni else 63
        self.product = _Fbgemm if not vnni and hasattr(torch.ops.quantized, _FBGEMM) else _OneDnn
        self._last: tuple[Tensor, Tensor, Tensor] | None = None

    def rotated(self, rows: Tensor, levels: int) -> tuple[Tensor, Tensor]:
        """The rotated rows, scaled to ±levels, and each row's scale."""
        rotated = (rows.reshape(-1, _BLOCK).float() @ self._rotation).view(-1, rows.shape[-1])
        largest = torch.maximum(rotated.amax(1, keepdim=True), -rotated.amin(1, keepdim=True))
        scale = largest.clamp_(min=1e-20).div_(levels)
        return rotated.div_(scale), scale

    def __call__(self, values: Tensor) -> tuple[Tensor, Tensor]:
        if self._last is None or self._last[0] is not values:
            scaled, scale = self.rotated(values, 127)
            self._last = (values, self.product.rows(scaled), scale)
        return self._last[1:]


class _OneDnn:
    """The faster product on a processor with VNNI."""

    def __init__(self, weight: Tensor, scale: Tensor) -> None:
        packed = torch.ops.onednn.qlinear_prepack(weight, None)
        self._weight = (packed, scale, torch.zeros(len(scale), dtype=torch.int64))

    @staticmethod
    def rows(scaled: Tensor) -> Tensor:
        return scaled.add_(_ZERO + 0.5).to(torch.uint8)

    def __call__(self, rows: Tensor) -> Any:
        unscaled: tuple[Any, ...] = (1.0, 0, torch.float32, "none", [], "")
        return torch.ops.onednn.qlinear_pointwise(rows, 1.0, _ZERO, *self._weight, None, *unscaled)


class _Fbgemm:
    """Without VNNI, oneDNN packs the weights anew for each product, and writes four times as slowly."""

    def __init__(self, weight: Tensor, scale: Tensor) -> None:
        zeros = torch.zeros(len(scale), dtype=torch.int64)
        with warnings.catch_warnings(action="ignore"):  # torch means to retire its quantised tensors.
            tensor = torch._make_per_channel_quantized_tensor(weight, scale.double(), zeros, 0)
            self._weight = torch.ops.quantized.linear_prepack(tensor, None)

    @staticmethod
    def rows(scaled: Tensor) -> Tensor:
        return scaled  # The product rounds them itself.

    def __call__(self, rows: Tensor) -> Any:
        return getattr(torch.ops.quantized, _FBGEMM)(rows, 1.0, _ZERO, self._weight)


class _Linear(nn.Module):
    def __init__(self, layer: nn.Linear, inputs: _Inputs) -> None:
        super().__init__()
        self._inputs = inputs
        weight, scales = torch.empty(layer.weight.shape, dtype=torch.int8), torch.empty(layer.out_features)
        for start in range(0, layer.out_features, 128):  # Few enough rows to stay in the processor's cache.
            rows = slice(start, start + 128)
            scaled, scale = inputs.rotated(layer.weight.detach()[rows], inputs.weight_levels)
            weight[rows], scales[rows] = scaled.round_(), scale[:, 0]
        self._product = inputs.product(weight, scales)
        self._bias = None if layer.bias is None else layer.bias.detach().float()

    def forward(self, values: Tensor) -> Tensor:
        rows, scale = self._inputs(values)
        output: Tensor = self._product(rows).mul_(scale)
        if self._bias is not None:
            output.add_(self._bias)
        return output.view(*values.shape[:-1], -1)
