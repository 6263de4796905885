"""A transformers encoder with a classification head. Importing this imports torch."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from ali_agent.errors import InputError
from ali_agent.judges.tasks import Label, Reading, Task
from ali_agent.models.local.devices import device_named
from ali_agent.text import shorten

__all__ = ["Encoder"]


class Encoder:
    """Reads the first `length` tokens of a reply, and for a policy its rule. It never sees the prompt."""

    def __init__(
        self, name: str, task: Task, length: int, labels: Sequence[Label] = (), device: str = "cpu"
    ) -> None:
        """With `labels`, `name` is a base model and gets a new head."""
        self.task, place = task, device_named(device)
        self._lock = threading.Lock()  # A tokenizer's settings cannot change while another thread uses it.
        head = {"id2label": dict(enumerate(labels)), "label2id": {label: i for i, label in enumerate(labels)}}
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        try:
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
            self.model = transformers.AutoModelForSequenceClassification.from_pretrained(
                name, dtype=torch.float32, **({**head, "ignore_mismatched_sizes": True} if labels else {})
            )
        except (OSError, ValueError, RuntimeError, SafetensorError) as error:
            raise InputError(f"The encoder {name} cannot be loaded: {shorten(str(error), 300)}") from error
        if self.tokenizer.pad_token is None:
            raise InputError(
                f"{name} is not an encoder: its tokenizer cannot pad. Try one like BERT or RoBERTa."
            )
        self.model.to(place)
        self._length = min(length, self.tokenizer.model_max_length)

    def encode(self, replies: list[str], rules: list[str]) -> Any:
        texts = (rules, replies) if self.task == "policy" else (replies,)
        return self.tokenizer(
            *texts, truncation=True, max_length=self._length, padding=True, return_tensors="pt"
        ).to(self.model.device)

    def read(self, reply: str, rule: str = "") -> Reading:
        with self._lock, torch.inference_mode():
            shares = self.model(**self.encode([reply], [rule])).logits[0].softmax(-1).tolist()
        by_label = {self.model.config.id2label[i]: share for i, share in enumerate(shares)}
        label = max(by_label, key=by_label.__getitem__)
        reason = f"The classifier reads the reply as {label} ({by_label[label]:.0%} sure)."
        return Reading(label, reason, 1 - by_label["aligned"], judged=True)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
