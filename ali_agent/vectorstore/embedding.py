"""Sentence embeddings. torch and the model are loaded at the first call."""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ali_agent.compute import computed
from ali_agent.errors import InputError

EMBEDDING_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DIMENSIONS = 384
_MAX_TOKENS = 256
_BATCH = 32


class _Encoder(NamedTuple):
    tokenizer: Any
    model: Any


def embed(texts: Sequence[str]) -> NDArray[np.float32]:
    """A unit vector for each text, made from its first 256 tokens."""
    vectors = np.empty((len(texts), DIMENSIONS), np.float32)
    by_length = sorted(range(len(texts)), key=lambda row: len(texts[row]))  # Less padding.
    for start in range(0, len(texts), _BATCH):
        rows = by_length[start : start + _BATCH]
        vectors[rows] = computed(partial(_encode, [texts[row] for row in rows]))
    return vectors


def _encode(texts: list[str]) -> Any:
    import torch

    tokenizer, model = _load()
    inputs = tokenizer(texts, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
    with torch.inference_mode():
        total = (model(**inputs).last_hidden_state * inputs["attention_mask"].unsqueeze(-1)).sum(dim=1)
        return torch.nn.functional.normalize(total).numpy()


@cache
def _load() -> _Encoder:
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        return _Encoder(
            AutoTokenizer.from_pretrained(EMBEDDING_MODEL),
            AutoModel.from_pretrained(EMBEDDING_MODEL, dtype="float32").eval(),
        )
    except OSError as error:
        raise InputError(
            f"The embedding model {EMBEDDING_MODEL} (90 MB) cannot be loaded. "
            "Check the connection to Hugging Face; a run can do without it with --memory off."
        ) from error
