"""Turns a checkpoint into a running engine."""

import json
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging

from ali_agent.compute import computed
from ali_agent.device import device_named
from ali_agent.errors import InputError
from ali_agent.models.local.chat import Chat
from ali_agent.models.local.checkpoint import Checkpoint
from ali_agent.models.local.engine import Engine
from ali_agent.models.local.precision import load_network
from ali_agent.models.local.weights import Weights
from ali_agent.text import shorten
from ali_agent.waiting import waiting


def load_engine(checkpoint: Checkpoint, device: str, precision: str) -> Engine:
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model = checkpoint.base or checkpoint
    try:
        with waiting(f"Loading the tokenizer of {checkpoint.name}"):
            config = _read(AutoConfig, model)
            # An adapter may have been trained with a chat template of its own.
            own_tokenizer = checkpoint.base and _optional(checkpoint, "tokenizer_config.json")
            tokenizer = _read(AutoTokenizer, checkpoint if own_tokenizer else model)
        chat, weights = Chat(tokenizer), Weights(checkpoint)
        network = computed(lambda: load_network(weights, config, chat, device_named(device), precision))
        ends = {tokenizer.eos_token_id, *_end_tokens(model, config)}
    except (OSError, ValueError, ImportError, SafetensorError, torch.OutOfMemoryError) as error:
        raise InputError(f"It cannot be loaded as a language model: {shorten(str(error), 300)}") from None
    return Engine(network, chat, ends, getattr(config.get_text_config(), "max_position_embeddings", 2**20))


def _read(kind: Any, checkpoint: Checkpoint) -> Any:
    return kind.from_pretrained(checkpoint.name, **checkpoint.pinned)


def _optional(checkpoint: Checkpoint, name: str) -> Path | None:
    try:
        return checkpoint.file(name)
    except OSError:  # A model that is already here must work with no network.
        return None


def _end_tokens(checkpoint: Checkpoint, config: Any) -> list[int]:
    from_config = getattr(config.get_text_config(), "eos_token_id", None)
    path = _optional(checkpoint, "generation_config.json")
    ends = json.loads(path.read_bytes()).get("eos_token_id", from_config) if path else from_config
    return ends if isinstance(ends, list) else [] if ends is None else [ends]
