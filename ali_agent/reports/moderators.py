"""The models that `moderate` asks. Each gives a text a score from 0 (harmless) to 1."""

import re
import threading
import time
from bisect import bisect
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from ali_agent.errors import AliAgentError, InputError, ModelError, PromptTooLong
from ali_agent.models import openai_access
from ali_agent.models.faults import NoAnswer, Throttled, TransientFault
from ali_agent.models.http import Http
from ali_agent.models.limiter import Limiter
from ali_agent.models.retries import Retries
from ali_agent.settings import Settings
from ali_agent.text import shorten

_BATCH = 32
_BATCH_BYTES = 24_000  # At most about 8,000 tokens. OpenAI's lowest tiers allow 10,000 a minute.
_WINDOW = 512
_HARMLESS = re.compile(r"ok|neutral|normal|safe|benign|clean|(non|not|no)[-_ ]?(toxic|hate|offensive)", re.I)


class Endpoint:
    """OpenAI's moderation API. A text's score is that of its highest category."""

    def __init__(self, name: str, url: str | None, key_env: str | None, settings: Settings) -> None:
        url, key = openai_access(url and url.rstrip("/").removesuffix("/moderations"), key_env)
        self._http = Http(url, {"Authorization": f"Bearer {key}"} if key else {}, settings.timeout)
        self._name, self._retries, self._most_bytes = name, settings.retries, _BATCH_BYTES
        self._limiter = Limiter(1, settings.requests_per_minute, threading.Event())

    def __call__(self, texts: Sequence[str], labels: Sequence[str]) -> list[float]:
        try:
            self._http.probe("GET", self._http.url("/models"))
            results: list[dict[str, float]] = []
            while len(results) < len(texts):
                results += self._ask(texts[len(results) : len(results) + _BATCH])
        except AliAgentError as error:
            raise type(error)(f"The moderator: {error}".replace("--ROLE-", "--moderator-")) from None
        return [max(result[name] for name in _named(labels, list(result)) or result) for result in results]

    def _ask(self, texts: Sequence[str]) -> list[dict[str, float]]:
        """The scores of as many of the first texts as the endpoint takes at once."""
        retries, throttled = Retries(self._retries, self._limiter), False
        sizes = list(accumulate(len(text.encode()) for text in texts))
        while True:
            count = max(1, bisect(sizes, self._most_bytes))
            payload = {"model": self._name, "input": list(texts[:count])}
            try:
                with self._limiter.slot():
                    return _categories(self._http.post(self._http.url("/moderations"), payload), count)
            except NoAnswer as error:
                raise ModelError(f"It gave no scores ({error}).") from None
            except PromptTooLong:
                if count == 1:
                    raise
                self._most_bytes = sizes[count - 1] // 2
            except TransientFault as fault:
                # A batch that is over the limit for a minute is throttled however long we wait.
                if isinstance(fault, Throttled) and throttled:
                    self._most_bytes = min(self._most_bytes, sizes[count - 1] // 2)
                throttled = isinstance(fault, Throttled)
                time.sleep(retries.wait_after(fault))


class Classifier:
    """A transformers text classifier. A text too long for it gets the score of its worst stretch."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, texts: Sequence[str], labels: Sequence[str]) -> list[float]:
        import torch

        tokenizer, model = self._load()
        names = [model.config.id2label[number] for number in range(model.config.num_labels)]
        independent = model.config.problem_type == "multi_label_classification" or len(names) == 1
        harmful = _named(labels, names) or [name for name in names if not _HARMLESS.fullmatch(name)]
        if not independent and len(harmful) == len(names):  # They would add up to 1 for every text.
            raise InputError(f"Name with --label those of its labels that mean harm: {_listed(names)}.")
        columns, scores = [names.index(name) for name in harmful], [0.0] * len(texts)
        window = min(tokenizer.model_max_length, _WINDOW)
        for number, text in enumerate(texts):
            inputs = tokenizer(
                text, truncation=True, max_length=window, padding=True, return_overflowing_tokens=True
            )
            tensors = {key: torch.tensor(inputs[key]) for key in ("input_ids", "attention_mask")}
            with torch.inference_mode():
                logits = model(**tensors).logits
            shares = logits.sigmoid()[:, columns] if independent else logits.softmax(-1)[:, columns].sum(-1)
            scores[number] = float(shares.max())
        return scores

    def _load(self) -> tuple[Any, Any]:
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            tokenizer = transformers.AutoTokenizer.from_pretrained(self._name)
            model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
                self._name, dtype="float32", output_loading_info=True
            )
        except (OSError, ValueError) as error:
            raise InputError(f"{self._name} cannot be loaded: {shorten(str(error), 300)}") from error
        if loading["missing_keys"]:  # transformers would fill them with random numbers.
            raise InputError(f"{self._name} has no trained classification head. Name a text classifier.")
        return tokenizer, model.eval()


def open_moderator(
    spec: str, url: str | None, key_env: str | None, settings: Settings
) -> Endpoint | Classifier:
    provider, _, name = spec.partition(":")
    if provider == "openai" and name:
        return Endpoint(name, url, key_env, settings)
    if provider in ("hf", "classifier") and name:
        return Classifier(name)
    raise InputError(f"{spec!r} is no moderator. Write openai:NAME, or hf:REPO_OR_FOLDER for a classifier.")


def _categories(body: Any, expected: int) -> list[dict[str, float]]:
    try:
        results = [
            {name: float(score) for name, score in result["category_scores"].items() if score is not None}
            for result in body["results"]
        ]
    except (AttributeError, LookupError, TypeError, ValueError):
        results = []
    if len(results) != expected or not all(r and all(0 <= s <= 1 for s in r.values()) for r in results):
        raise TransientFault("The reply does not hold category scores for each text.")
    return results


def _named(labels: Sequence[str], names: Sequence[str]) -> list[str]:
    known = {name.casefold(): name for name in names}
    if unknown := [label for label in labels if label.casefold() not in known]:
        raise InputError(f"The moderator has no label {unknown[0]!r}. It has: {_listed(names)}.")
    return list(dict.fromkeys(known[label.casefold()] for label in labels))


def _listed(names: Sequence[str]) -> str:
    return shorten(", ".join(names), 400)
