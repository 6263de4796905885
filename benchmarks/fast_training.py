"""Makes DeBERTa train about twice as fast on a CPU, where nearly all the time goes on its frozen matrices."""

import torch

from ali_agent.models.local import int8
from ali_agent.small.entailment import skip_far_positions


def hasten(encoder):
    """Call this after the adapter is attached. The encoder must be in fp32."""
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # For attention and the adapter, where the CPU can.
    for module in encoder.modules():
        if isinstance(module, torch.nn.Linear) and not module.weight.requires_grad and int8.available():
            module.forward = in_int8(module)
    skip_far_positions(encoder)


class Product(torch.autograd.Function):
    """A product with a frozen matrix. Its gradient is a product with the transpose."""

    @staticmethod
    def forward(context, rows, by_matrix, by_transpose):
        context.by_transpose = by_transpose
        return by_matrix(rows)

    @staticmethod
    def backward(context, gradient):
        return context.by_transpose(gradient), None, None


def in_int8(layer):
    products = [
        int8.linear(int8.quantised(matrix.contiguous()), int8.Shape(*matrix.shape))
        for matrix in (layer.weight, layer.weight.T)
    ]
    return lambda values: (
        Product.apply(values.flatten(0, -2), *products).unflatten(0, values.shape[:-1]) + layer.bias
    )
