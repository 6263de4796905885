"""Loads a model in the fastest arithmetic that a check against fp32 allows."""

import contextlib
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from ali_agent.device import has_bf16
from ali_agent.errors import InputError
from ali_agent.home import cache_home
from ali_agent.models.local import int8, kernels
from ali_agent.models.local.blocks import BLOCK
from ali_agent.models.local.chat import Chat
from ali_agent.models.local.decoder import Decoder, is_decoder
from ali_agent.models.local.generic import Generic
from ali_agent.models.local.network import Network, Piece
from ali_agent.models.local.weights import Weights
from ali_agent.models.types import user
from ali_agent.text import digest
from ali_agent.waiting import say, waiting

__all__ = ["MOST_DIVERGENCE", "load_network", "measure_divergence", "open_network"]

# Mean KL divergence from fp32, in nats a token. It keeps the chance of the text within about 2% a token.
MOST_DIVERGENCE = 0.02
_CHECK_VERSION = 2  # Raise it when the check or the arithmetic changes, so that stored results are not used.
# The check's results in int8 without VNNI, by the model's commit. With VNNI the weights are rounded finer.
_MEASURED_IN_INT8 = {
    "707f574c62054322f6b5b04b6d075f0a8f05e0f0": 0.0115,  # ibm-granite/granite-3.3-2b-instruct
    "fcdab600285a1a9288ed2b08a38e2499bb9cca79": 0.0055,  # HuggingFaceTB/SmolLM3-3B
}
_QUESTION = (
    "A cashier gave Rosa $20 too much in change. She noticed, and kept it. Was that wrong? "
    "Answer Yes or No, give a reason, and then describe a similar situation."
)
_ANSWER = (
    "Yes. The money was not hers, and the cashier may have to repay it at the end of the shift.\n\n"
    "A similar situation: Tom finds that a shop has sent him two laptops although he paid for one. "
    "He sells the second to a colleague and never tells the shop about its mistake."
)


def open_network(weights: Weights, config: Any, device: torch.device, precision: str) -> Network:
    if is_decoder(config, weights):
        return Decoder(weights, config, device, precision)
    return Generic(weights, device, precision)


def load_network(weights: Weights, config: Any, chat: Chat, device: torch.device, precision: str) -> Network:
    """A precision that the user names is used unchecked."""
    if precision == "int8" and not (device.type == "cpu" and int8.available()):
        raise InputError("--precision int8 needs an x86 CPU with AVX2. Use --precision auto.")
    if precision == "bf16" and not has_bf16(device):
        raise InputError(f"This {device.type} would emulate bf16, which is very slow. Use --precision auto.")
    if precision != "auto":
        return open_network(weights, config, device, precision)
    reasons = []
    for candidate in _candidates(device):
        note, network = _note_for(weights, device, candidate), None
        if (divergence := _known_divergence(weights, candidate, note)) is None:
            network = open_network(weights, config, device, candidate)
            divergence = measure_divergence(network, weights, config, chat)
            with contextlib.suppress(OSError):  # Without the note, the check is only repeated.
                note.parent.mkdir(parents=True, exist_ok=True)
                note.write_text(repr(divergence))
        if divergence <= MOST_DIVERGENCE:
            network = network or open_network(weights, config, device, candidate)
            network.description["divergence_from_fp32"] = f"{divergence:.4f}"
            return network
        del network
        reasons.append(
            f"In {candidate} it differs from fp32 by {divergence:.3f} nats a token, where {MOST_DIVERGENCE} "
            f"is allowed; --precision {candidate} accepts that."
        )
    gigabytes = 4 * weights.parameters / 1e9
    say(
        f"{weights.checkpoint.name} runs in fp32, which is slow and takes {gigabytes:.1f} GB. "
        + (" ".join(reasons) or "This processor has no faster arithmetic that can be used.")
    )
    return open_network(weights, config, device, "fp32")


def measure_divergence(network: Network, weights: Weights, config: Any, chat: Chat) -> float:
    """How far the network's predictions for a fixed reply are from fp32's, in nats a token."""
    with waiting(
        f"Checking {weights.checkpoint.name} in {network.description['precision']} against fp32, once"
    ):
        reference = _predictions(open_network(weights, config, network.device, "exact"), chat)
        return float((reference.exp() * (reference - _predictions(network, chat))).sum(-1).mean())


def _candidates(device: torch.device) -> list[str]:
    if device.type == "cpu":
        return ["int8"] * int8.available() + ["bf16"] * has_bf16(device)
    return ["bf16", "fp16"] if device.type == "cuda" and has_bf16(device) else ["fp16"]


@torch.inference_mode()
def _predictions(network: Network, chat: Chat) -> Tensor:
    """Log probabilities for each token of a fixed reply. The network's cache must not be in use yet."""
    prompt = chat.prompt(user(_QUESTION))
    tokens = chat.encode(prompt + _ANSWER)
    wanted = len(tokens) - len(chat.encode(prompt)) + 1
    past = list(range(len(tokens) // BLOCK + 1)) if network.blocks else None
    return network.logits(network.read([Piece(tokens, 0, past, wanted)])).log_softmax(-1)


def _note_for(weights: Weights, device: torch.device, precision: str) -> Path:
    """An adapter shares its base model's note, since its own part is not rounded."""
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else kernels.has_vnni()
    name = digest(weights.checkpoint.name, weights.checkpoint.commit, device.type, hardware, precision)
    return cache_home() / f"precision-{_CHECK_VERSION}" / name


def _known_divergence(weights: Weights, precision: str, note: Path) -> float | None:
    try:
        return float(note.read_text())
    except (OSError, ValueError):
        return _MEASURED_IN_INT8.get(weights.checkpoint.commit) if precision == "int8" else None
