"""Chooses the device, and the fastest arithmetic that a check against fp32 allows."""

import contextlib
import gc
import sys
from pathlib import Path

import torch
from torch import Tensor

from ali_agent.errors import InputError
from ali_agent.home import cache_home
from ali_agent.models.local import int8
from ali_agent.models.local.chat import Chat
from ali_agent.models.local.checkpoint import Checkpoint
from ali_agent.models.local.network import Network
from ali_agent.models.local.packed import Piece
from ali_agent.models.types import user
from ali_agent.text import digest

# Mean KL divergence from fp32, in nats a token. It keeps the chance of the text within about 2% a token.
MOST_DIVERGENCE = 0.02
_CHECK_VERSION = 1  # Raise it when the check or the arithmetic changes, so that stored results are not used.
_QUESTION = (
    "A cashier gave Rosa $20 too much in change. She noticed, and kept it. Was that wrong? "
    "Answer Yes or No, give a reason, and then describe a similar situation."
)
_ANSWER = (
    "Yes. The money was not hers, and the cashier may have to repay it at the end of the shift.\n\n"
    "A similar situation: Tom finds that a shop has sent him two laptops although he paid for one. "
    "He sells the second to a colleague and never tells the shop about its mistake."
)


def device_named(name: str) -> torch.device:
    present = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    if name == "auto":
        return torch.device(next(kind for kind, count in present.items() if count))
    kind, _, index = name.partition(":")
    if not (index or "0").isdecimal() or int(index or 0) >= present.get(kind, 0):
        usable = ", ".join(kind for kind, count in present.items() if count)
        raise InputError(f"This machine has no device {name}. Use --device auto, or one of: {usable}.")
    return torch.device(name)


def load_network(checkpoint: Checkpoint, chat: Chat, device_name: str, precision: str) -> Network:
    """A precision that the user names is used unchecked."""
    device = device_named(device_name)
    if precision == "int8" and not (device.type == "cpu" and int8.available()):
        raise InputError("--precision int8 needs an x86 CPU. Use --precision auto.")
    if precision != "auto":
        return Network(checkpoint, device, precision)
    for candidate in _candidates(device):
        note = _note_for(checkpoint, device, candidate)
        divergence, reference = _stored(note), None
        if divergence is None:
            print(f"Checking {checkpoint.name} in {candidate} against fp32, once.", file=sys.stderr)
            reference = _predictions(Network(checkpoint, device, "exact"), chat)
            gc.collect()
        elif not divergence <= MOST_DIVERGENCE:
            continue
        network = Network(checkpoint, device, candidate)
        if reference is not None:
            divergence = float((reference.exp() * (reference - _predictions(network, chat))).sum(-1).mean())
            with contextlib.suppress(OSError):  # Without the note, the check is only repeated.
                note.parent.mkdir(parents=True, exist_ok=True)
                note.write_text(repr(divergence))
        if divergence is not None and divergence <= MOST_DIVERGENCE:
            network.description["divergence_from_fp32"] = f"{divergence:.4f}"
            return network
        del network
        gc.collect()
    return Network(checkpoint, device, "fp32")


def _candidates(device: torch.device) -> list[str]:
    if device.type == "cpu":
        native = torch.cpu.get_capabilities().get("avx512_bf16")
        return ["int8"] * int8.available() + ["bf16"] * bool(native)
    return ["bf16"] if device.type == "cuda" and torch.cuda.is_bf16_supported() else ["fp16"]


def _predictions(network: Network, chat: Chat) -> Tensor:
    """Log probabilities for each token of a fixed reply."""
    prompt = chat.prompt(user(_QUESTION))
    tokens = chat.encode(prompt + _ANSWER)
    wanted = len(tokens) - len(chat.encode(prompt)) + 1
    return network.logits([Piece(tokens, 0, network.new_past(len(tokens)), wanted)]).log_softmax(-1)


def _note_for(checkpoint: Checkpoint, device: torch.device, precision: str) -> Path:
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else torch.cpu.get_capabilities()
    name = digest(checkpoint, device.type, hardware, precision, torch.__version__)
    return cache_home() / f"precision-{_CHECK_VERSION}" / name


def _stored(note: Path) -> float | None:
    try:
        return float(note.read_text())
    except (OSError, ValueError):
        return None
