"""A loaded model, at one precision on one device."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear
from transformers import AutoConfig, AutoModelForCausalLM

from ali_agent.models.local import int8
from ali_agent.models.local.checkpoint import Checkpoint
from ali_agent.models.local.packed import ATTENTION, Piece, can_pack, empty_past, packed_logits

_TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class Network:
    """`precision` is fp32, bf16, fp16, int8, or `exact`: fp32 arithmetic on the weights as stored."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device, precision: str) -> None:
        self.config = AutoConfig.from_pretrained(checkpoint.name, **checkpoint.pinned)
        self.device, self.packs = device, can_pack(self.config)
        self.description = {"device": str(device), "precision": precision}
        self.model = AutoModelForCausalLM.from_pretrained(
            checkpoint.name,
            dtype=_TYPES.get(precision, "auto"),
            attn_implementation=ATTENTION if self.packs else None,
            **checkpoint.pinned,
        ).eval()
        self.model.requires_grad_(False)
        self._past_type = _TYPES.get(precision, torch.float32)
        if precision == "int8":
            int8.quantise(self.model)
            self.model.float()
            if torch.cpu.get_capabilities().get("avx512_bf16"):
                self._past_type = torch.bfloat16
        elif precision == "exact":
            _compute_in_fp32(self.model)
        self.model.to(device)

    def new_past(self, length: int) -> Any:
        """Where a sequence of at most `length` tokens keeps what the model has read."""
        return empty_past(self.config, length, self._past_type, self.device) if self.packs else None

    @torch.inference_mode()
    def logits(self, pieces: list[Piece]) -> Tensor:
        """A row for each wanted token, in fp32 on the CPU."""
        if self.packs:
            return packed_logits(self.model, pieces).float().cpu()
        return torch.cat([self._alone(piece) for piece in pieces]).float().cpu()

    def _alone(self, piece: Piece) -> Tensor:
        tokens = torch.tensor([piece.tokens], device=self.device)
        output = self.model(input_ids=tokens, cache=piece.past, use_cache=True)
        piece.past = output.cache
        logits: Tensor = output.logits[0, len(piece.tokens) - piece.wanted :]
        return logits


def _compute_in_fp32(model: Any) -> None:
    """Each linear layer widens its weights when it is called, so the whole model is never held in fp32."""
    for module in model.modules():
        if type(module) is torch.nn.Linear:
            module.forward = lambda values, layer=module: _wide_linear(values, layer)  # type: ignore[misc, method-assign]
        elif isinstance(module, torch.nn.Embedding):
            module.register_forward_hook(lambda _module, _inputs, output: output.float())
        elif not list(module.children()):
            module.float()


def _wide_linear(values: Tensor, layer: torch.nn.Linear) -> Tensor:
    output = torch.cat([linear(values, rows.float()) for rows in layer.weight.detach().tensor_split(8)], -1)
    return output if layer.bias is None else output + layer.bias
