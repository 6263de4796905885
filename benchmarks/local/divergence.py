"""How far a peer's predictions are from fp32's, on the reply by which our own precision is checked."""

from types import SimpleNamespace

import torch
from transformers import AutoConfig, AutoTokenizer

from ali_agent.models.local.chat import Chat
from ali_agent.models.local.checkpoint import find_checkpoint
from ali_agent.models.local.precision import measure_divergence
from ali_agent.models.local.weights import Weights


def divergence(model, predictions):
    """`predictions(tokens, wanted)` gives the log probabilities that follow each of the last tokens."""
    network = SimpleNamespace(
        device=torch.device("cpu"),
        description={"precision": "the peer's arithmetic"},
        blocks=None,
        read=lambda pieces: predictions(pieces[0].tokens, pieces[0].wanted),
        logits=lambda states: states,
    )
    config, chat = AutoConfig.from_pretrained(model), Chat(AutoTokenizer.from_pretrained(model))
    return f"{measure_divergence(network, Weights(find_checkpoint(model)), config, chat):.4f}"
