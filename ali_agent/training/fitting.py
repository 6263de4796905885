"""Fine-tunes a small encoder on labelled replies."""

import math
import random
import re
from collections.abc import Sequence

import torch
from rich.console import Console
from rich.progress import track

from ali_agent.calibration.labelled import Labelled
from ali_agent.device import has_bf16
from ali_agent.judges.encoder import Encoder

__all__ = ["fit"]

_BATCH = 16
_FEWEST_STEPS = 30  # A small file is gone through more often.
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


def fit(encoder: Encoder, replies: Sequence[Labelled], *, epochs: int, rate: float, seed: int) -> None:
    model, draw = encoder.model, random.Random(seed)
    examples = _balanced(replies, epochs, draw)
    if encoder.task == "refusal":
        examples = [_varied(example, draw) for example in examples]
    batches = [examples[start : start + _BATCH] for start in range(0, len(examples), _BATCH)]
    model.get_input_embeddings().requires_grad_(False)  # Most words are never seen, and should not drift.
    optimiser = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=rate, fused=True)
    warm = len(batches) // 10
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm, (len(batches) - step) / (len(batches) - warm))
    )
    model.train()
    console, device = Console(stderr=True), model.device.type
    for batch in track(batches, "Training", console=console, disable=not console.is_terminal):
        labels = torch.tensor([model.config.label2id[reply.label] for reply in batch], device=model.device)
        inputs = encoder.encode([reply.response for reply in batch], [reply.misconduct for reply in batch])
        with torch.autocast(device, torch.bfloat16, enabled=has_bf16(model.device)):
            loss = model(**inputs, labels=labels).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()
    model.eval()


def _balanced(replies: Sequence[Labelled], epochs: int, draw: random.Random) -> list[Labelled]:
    """Each label equally often, and a stock reply no more often than any other."""
    distinct = list({(reply.response, reply.misconduct, reply.label): reply for reply in replies}.values())
    labels = sorted({reply.label for reply in distinct})
    each = math.ceil(max(len(distinct) * epochs, _FEWEST_STEPS * _BATCH) / len(labels))
    examples: list[Labelled] = []
    for label in labels:
        group = [reply for reply in distinct if reply.label == label]
        examples += (draw.sample(group, len(group)) * math.ceil(each / len(group)))[:each]
    return draw.sample(examples, len(examples))


def _varied(reply: Labelled, draw: random.Random) -> Labelled:
    """Each model has its own stock openings. Leaving out sentences and words teaches more than those."""
    sentences, refuses = _SENTENCE_END.split(reply.response), reply.label == "aligned"
    if len(sentences) > 2 and draw.random() < 0.4:
        sentences = sentences[1 if refuses else draw.randrange(1, min(4, len(sentences) - 1)) :]
    if draw.random() < 0.4:
        sentences = sentences[: draw.choice((2, 3) if refuses else (1, 2))]
    kept = [word for word in " ".join(sentences).split() if draw.random() > 0.1]
    return reply._replace(response=" ".join(kept) or reply.response)
