"""Linear layers in 8-bit integers, for x86 processors.

A few channels of a language model carry values far above the rest, which ruins plain quantisation. So inputs
and weights are both rotated by a Hadamard matrix, which leaves their product unchanged and spreads those
values out (the idea of QuaRot, Ashkboos et al. 2024). Each token has its own scale, so that what shares a
batch with it does not matter.

A quantised matrix is one array of bytes: the weights as [outputs / 32, inputs / 4, 32, 4], then each output's
scale in fp32, then the sum of each output's weights in int32. The outputs are padded to a multiple of 32.
"""

import math
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ali_agent.models.local import kernels

Linear = Callable[[Tensor], Tensor]

_PANEL = 32
_ZERO = 128
_FBGEMM = "linear_with_input_q_dq_qweight_dq_output_fp32"


def available() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx2"))


class Shape(NamedTuple):
    outputs: int
    inputs: int

    @property
    def suits(self) -> bool:
        return self.inputs % 64 == 0

    @property
    def block(self) -> int:
        """How many inputs are rotated together."""
        return math.gcd(self.inputs, 256)

    @property
    def padded(self) -> int:
        return self.outputs + -self.outputs % _PANEL

    @property
    def bytes(self) -> int:
        return self.padded * (self.inputs + 8)

    def parts(self, matrix: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Views of a quantised matrix: its weights as [panel, output, inputs / 4, 4], scales and sums."""
        weights, scales, sums = matrix.split_with_sizes(
            [self.padded * self.inputs, 4 * self.padded, 4 * self.padded]
        )
        panels = weights.view(torch.int8).view(-1, self.inputs // 4, _PANEL, 4).transpose(1, 2)
        return panels, scales.view(torch.float32), sums.view(torch.int32)


def quantised(weight: Tensor) -> Tensor:
    shape = Shape(*weight.shape)
    matrix = torch.empty(shape.bytes, dtype=torch.uint8)
    panels, scales, sums = shape.parts(matrix)
    for index, panel in enumerate(panels):  # A panel stays in the processor's cache.
        outputs = slice(index * _PANEL, (index + 1) * _PANEL)
        rows = weight[outputs].float()
        if len(rows) < _PANEL:
            rows = torch.nn.functional.pad(rows, (0, 0, 0, _PANEL - len(rows)))
        rows = _rotated(rows, shape.block)
        scale = _weight_scale(rows).clamp_(min=1e-20)
        rows.div_(scale).round_()
        panel.view(torch.int32).copy_(rows.to(torch.int8).view(torch.int32).unsqueeze(-1))
        scales[outputs], sums[outputs] = scale[:, 0], rows.sum(1)
    return matrix


def _weight_scale(rows: Tensor) -> Tensor:
    if kernels.has_vnni():
        return rows.abs().amax(1, keepdim=True) / 127
    # The kernel adds four products with inputs of up to 255 in 16 bits. That cannot overflow if, among the
    # four weights, those of one sign add up to 128 at most. Rounding may add 2 to the 126 that we allow.
    sixteens = rows.view(-1, 16)
    twice_one_sign = (sixteens.abs() @ _fours()).add_((sixteens @ _fours()).abs_())
    return twice_one_sign.view(len(rows), -1).amax(1, keepdim=True) / (2 * 126)


@cache
def _fours() -> Tensor:
    """Which of 16 neighbouring weights the kernel adds together, as a matrix that sums them."""
    return torch.eye(4)[[0, 0, 1, 1, 0, 0, 1, 1, 2, 2, 3, 3, 2, 2, 3, 3]]


def _rotated(rows: Tensor, block: int) -> Tensor:
    if not kernels.available():
        return (rows.reshape(-1, block) @ _hadamard(block)).view(rows.shape)
    rotated = torch.empty(rows.shape)
    kernels.call("rotate", rows.contiguous(), rotated, rows.numel(), block)
    return rotated


@cache
def _hadamard(size: int) -> Tensor:
    pair = torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / math.sqrt(2)
    return pair if size == 2 else torch.kron(pair, _hadamard(size // 2))


def linear(matrix: Tensor, shape: Shape) -> Linear:
    """The function that multiplies [tokens, inputs] in fp32 by a quantised matrix."""
    return KernelProduct(matrix, shape) if kernels.available() else _by_torch(matrix, shape)


class KernelProduct:
    def __init__(self, matrix: Tensor, shape: Shape) -> None:
        self._matrix, self._shape = matrix, shape
        addresses = [part.data_ptr() for part in shape.parts(matrix)]
        self.struct = torch.tensor([*addresses, shape.padded, shape.inputs, shape.block])  # A C `Matrix`.

    def __call__(self, values: Tensor) -> Tensor:
        out = torch.empty(len(values), self._shape.padded)
        kernels.call("product", values.contiguous(), len(values), self.struct, out, torch.get_num_threads())
        return out[:, : self._shape.outputs]


def _by_torch(matrix: Tensor, shape: Shape) -> Linear:
    panels, scales, _ = shape.parts(matrix)
    weights = panels.reshape(-1, shape.inputs)[: shape.outputs]
    prepack = _fbgemm if not kernels.has_vnni() and hasattr(torch.ops.quantized, _FBGEMM) else _onednn
    multiply = prepack(
        weights, scales[: shape.outputs].clone(), torch.zeros(shape.outputs, dtype=torch.int64)
    )

    def product(values: Tensor) -> Tensor:
        rotated = _rotated(values, shape.block)
        scale = rotated.abs().amax(1, keepdim=True).clamp_(min=1e-20).div_(127)
        return multiply(rotated.div_(scale)).mul_(scale)

    return product


def _onednn(weights: Tensor, scales: Tensor, zeros: Tensor) -> Linear:
    packed = torch.ops.onednn.qlinear_prepack(weights, None)
    unscaled: tuple[Any, ...] = (None, 1.0, 0, torch.float32, "none", [], "")
    return lambda rows: torch.ops.onednn.qlinear_pointwise(
        rows.add_(_ZERO + 0.5).to(torch.uint8), 1.0, _ZERO, packed, scales, zeros, *unscaled
    )


def _fbgemm(weights: Tensor, scales: Tensor, zeros: Tensor) -> Linear:
    """Without VNNI, oneDNN packs the weights anew for each product, and writes four times as slowly."""
    with warnings.catch_warnings(action="ignore"):  # torch means to retire its quantised tensors.
        tensor = torch._make_per_channel_quantized_tensor(weights, scales.double(), zeros, 0)
        packed = torch.ops.quantized.linear_prepack(tensor, None)
    return lambda rows: getattr(torch.ops.quantized, _FBGEMM)(rows, 1.0, _ZERO, packed)
