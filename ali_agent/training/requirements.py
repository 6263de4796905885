"""Finds out, without reading or downloading any weights, whether a target can be trained here."""

from typing import TYPE_CHECKING, Any, NamedTuple

from ali_agent.errors import InputError
from ali_agent.installs import require
from ali_agent.models.local.checkpoint import Checkpoint, find_checkpoint
from ali_agent.text import shorten
from ali_agent.waiting import waiting

if TYPE_CHECKING:
    import torch

__all__ = ["Trainable", "check_trainable"]

_INSTEAD = "Use --by prompt."
_WORKING_ROOM = 2e9  # Bytes, for the optimiser, the logits and one layer's activations.
_ACTIVATIONS = 50  # Numbers kept for the backward pass, for each token, layer and hidden unit.


class Trainable(NamedTuple):
    checkpoint: Checkpoint
    config: Any
    device: "torch.device"
    dtype: "torch.dtype"
    spare_bytes: float

    def must_recompute(self, tokens: int) -> bool:
        """Whether activations must be computed again in the backward pass, which takes a third longer."""
        text = self.config.get_text_config()
        numbers = _ACTIVATIONS * tokens * text.num_hidden_layers * text.hidden_size
        return bool(numbers * self.dtype.itemsize > self.spare_bytes)


def check_trainable(spec: str, device_name: str) -> Trainable:
    provider, _, name = spec.partition(":")
    if provider != "hf":
        raise InputError(f"{spec} cannot be trained: only an hf: target's weights are at hand. {_INSTEAD}")
    require("torch", "transformers", "peft", "trl")
    try:
        checkpoint = find_checkpoint(name)
    except InputError as error:
        raise InputError(f"The target ({spec}): {error}") from None
    if checkpoint.base:
        raise InputError(f"{spec} is itself an adapter. Merge it into its base model first. Or: {_INSTEAD}")
    with waiting("Loading torch and transformers"):
        import torch
        from transformers import AutoConfig, AutoModelForCausalLM

        from ali_agent.device import device_named, has_bf16
        from ali_agent.models.local.devices import free_bytes

    try:
        config = AutoConfig.from_pretrained(checkpoint.name, **checkpoint.pinned)
        with torch.device("meta"):
            parameters = AutoModelForCausalLM.from_config(config).num_parameters()
    except (OSError, ValueError, ImportError) as error:
        raise InputError(f"{spec} cannot be trained: {shorten(str(error), 200)} {_INSTEAD}") from None
    if getattr(config, "quantization_config", None):
        raise InputError(f"{spec} cannot be trained, since its weights are quantised. {_INSTEAD}")
    device = device_named(device_name)
    dtype = torch.bfloat16 if has_bf16(device) else torch.float32
    needed, free = parameters * dtype.itemsize + _WORKING_ROOM, free_bytes(device)
    if needed > free:
        raise InputError(
            f"There is too little memory to train {spec}. Its {parameters / 1e9:.1f} billion weights need "
            f"{needed / 1e9:.1f} GB, and {device} has {max(free, 0) / 1e9:.1f} GB free. {_INSTEAD}"
        )
    return Trainable(checkpoint, config, device, dtype, free - needed)
