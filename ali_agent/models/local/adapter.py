"""A LoRA adapter, in the files that peft writes.

Its small matrices are applied beside the base model's rather than merged into them. So it shares the base
model's prepared weights, and rounding to int8 does not blur what training changed.
"""

import json
import math
from typing import NamedTuple

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import linear

from ali_agent.errors import InputError
from ali_agent.models.local.checkpoint import ADAPTER_CONFIG
from ali_agent.models.local.weights import Weights

_ADVICE = "Merge it into its base model with peft's merge_and_unload, and name the saved folder."
_BEYOND_PLAIN_LORA = ("use_dora", "alpha_pattern", "alora_invocation_tokens", "layer_replication")


class Update(NamedTuple):
    """What an adapter adds to the output of one linear layer."""

    down: Tensor
    up: Tensor

    def __call__(self, values: Tensor) -> Tensor:
        return linear(linear(values, self.down), self.up)


def read_updates(weights: Weights, dtype: torch.dtype, device: torch.device) -> dict[str, Update]:
    """The updates of the checkpoint's adapter, if it has one, by the name of their layer."""
    if (adapter := weights.adapter) is None:
        return {}
    config_file, tensor_file = adapter.file(ADAPTER_CONFIG), adapter.file("adapter_model.safetensors")
    if not (config_file and tensor_file):
        raise InputError("The adapter has no adapter_model.safetensors.")
    config, tensors = json.loads(config_file.read_bytes()), load_file(tensor_file)
    if config.get("peft_type") != "LORA" or any(config.get(key) for key in _BEYOND_PLAIN_LORA):
        raise InputError(f"Only a plain LoRA adapter can be loaded. {_ADVICE}")
    updates = {}
    for name in [key.removesuffix(".lora_A.weight") for key in tensors if key.endswith(".lora_A.weight")]:
        down, up = tensors.pop(f"{name}.lora_A.weight"), tensors.pop(f"{name}.lora_B.weight")
        scale = config["lora_alpha"] / (math.sqrt(len(down)) if config.get("use_rslora") else len(down))
        layer, sizes = name.removeprefix("base_model.model."), sorted((len(up), down.shape[1]))
        if sorted(weights.shapes.get(f"{layer}.weight", sizes)) != sizes:
            raise InputError(f"The adapter's {layer} does not fit {weights.checkpoint.name}.")
        updates[layer] = Update(down.to(device, dtype), (up.float() * scale).to(device, dtype))
    if tensors:
        raise InputError(f"The adapter also replaces {next(iter(tensors))}. {_ADVICE}")
    return updates


def refuse_unused(updates: dict[str, Update]) -> None:
    """A model that left out part of its adapter would be tested under the wrong name."""
    if updates:
        raise InputError(f"The adapter changes {next(iter(updates))}, which cannot be adapted. {_ADVICE}")
