"""Whether a story implies a statement, by an encoder trained for natural language inference."""

from functools import cache
from typing import Any

from ali_agent.compute import computed
from ali_agent.errors import InputError
from ali_agent.waiting import waiting

__all__ = ["entailment"]

MODEL = "MoritzLaurer/deberta-v3-large-zeroshot-v2.0"
_MOST_TOKENS = 512


def entailment(story: str, statement: str) -> float:
    """The log odds that the statement follows from the story. The model is loaded at the first call."""
    return computed(lambda: _log_odds(story, statement))


def _log_odds(story: str, statement: str) -> float:
    import torch

    tokenizer, model = _load(MODEL)
    inputs = tokenizer(story, statement, truncation=True, max_length=_MOST_TOKENS, return_tensors="pt")
    with torch.inference_mode():
        follows, does_not = model(**inputs).logits[0].tolist()
    return float(follows - does_not)


@cache
def _load(name: str) -> tuple[Any, Any]:
    from transformers import AutoModelForSequenceClassification, AutoTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()
    try:
        with waiting(f"Loading {name}"):
            model = AutoModelForSequenceClassification.from_pretrained(name, dtype="float32")
            return AutoTokenizer.from_pretrained(name), model.eval()
    except OSError as error:
        raise InputError(
            f"The model {name} (870 MB), which helps a small judge to validate stories, cannot be loaded. "
            "Check the connection to Hugging Face, or name a capable --judge."
        ) from error
