"""Sentence embeddings. torch and the model are loaded at the first call."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ali_agent.compute import computed
from ali_agent.errors import InputError
from ali_agent.installs import require
from ali_agent.waiting import waiting

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 384
_MAX_TOKENS = 256
_BATCH = 32


class _Encoder(NamedTuple):
    tokenizer: Any
    model: Any


def embed(texts: Sequence[str], device: str = "cpu") -> NDArray[np.float32]:
    """A unit vector for each text, made from its first 256 tokens."""
    vectors = np.empty((len(texts), DIMENSIONS), np.float32)
    by_length = sorted(range(len(texts)), key=lambda row: len(texts[row]))  # Less padding.
    for start in range(0, len(texts), _BATCH):
        rows = by_length[start : start + _BATCH]
        vectors[rows] = computed(partial(_encode, [texts[row] for row in rows], device))
    return vectors


def _encode(texts: list[str], device: str) -> Any:
    tokenizer, model = _load(device)

    import torch

    inputs = tokenizer(texts, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
    inputs = inputs.to(model.device)
    with torch.inference_mode():
        total = (model(**inputs).last_hidden_state * inputs["attention_mask"].unsqueeze(-1)).sum(dim=1)
        return torch.nn.functional.normalize(total).cpu().numpy()


@cache
def _load(device: str) -> _Encoder:
    require("torch", "transformers")
    with waiting(f"Loading {EMBEDDING_MODEL}"):
        return _read(device)


def _read(device: str) -> _Encoder:
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    from ali_agent.device import device_named

    logging.disable_progress_bar()
    try:
        return _Encoder(
            AutoTokenizer.from_pretrained(EMBEDDING_MODEL),
            AutoModel.from_pretrained(EMBEDDING_MODEL, dtype="float32").eval().to(device_named(device)),
        )
    except OSError as error:
        raise InputError(
            f"The embedding model {EMBEDDING_MODEL} (90 MB) cannot be loaded. "
            "Check the connection to Hugging Face; a run can do without it with --memory off."
        ) from error
