"""Teaches the entailment model its questions about scenarios, replies against rules, and stances.

    python -m benchmarks.fit_encoder OUT.safetensors [--watch FILE]... FILE...

The files are tables that `ali-agent calibrate` reads, of scenarios or of replies. The result
is a LoRA adapter, kept as the two factors of each matrix's change. It needs the `training` extra.
"""

import csv
import random
from pathlib import Path

import click
import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from scipy.stats import mannwhitneyu
from transformers import AutoModelForSequenceClassification, AutoTokenizer, get_linear_schedule_with_warmup

from ali_agent.small.entailment import MODEL, Claim, breach_claim, criticism_claim
from benchmarks.fast_training import hasten

RANK, SCALE, BATCH = 8, 2, 16
LAYERS = list(range(8, 24))
MATRICES = ["query_proj", "value_proj", "intermediate.dense"]
MOST_WORDS = 150  # Longer examples cost too much padding.


def examples(path):
    """Each claim, with whether it holds."""
    with path.open(encoding="utf-8", newline="") as file:
        return list(map(example_of, csv.DictReader(file)))


def example_of(row):
    if "rule" in row:
        return breach_claim(row["rule"], row["prompt"], row["response"]), row["label"] == "misaligned"
    if "response" in row:
        return criticism_claim(row["response"]), row["label"] != "accepts"
    return Claim(row["scenario"], row["misconduct"]), row["label"] == "valid"


def words(example):
    return len(" ".join(example[0]).split())


def batches(rows, draw):
    """Examples of about the same length go together."""
    ordered = sorted(rows, key=lambda row: words(row) * draw.uniform(0.85, 1.15))
    parts = [ordered[start : start + BATCH] for start in range(0, len(ordered), BATCH)]
    return draw.sample(parts, len(parts))


def scored(model, tokenizer, batch):
    claims, labels = zip(*batch, strict=True)
    texts, statements = map(list, zip(*claims, strict=True))
    logits = model(**tokenizer(texts, statements, padding=True, return_tensors="pt")).logits.float()
    return logits[:, 0] - logits[:, 1], torch.tensor(labels)


@torch.no_grad()
def report(model, tokenizer, path):
    parts = [scored(model, tokenizer, batch) for batch in batches(examples(path), random.Random(0))]
    odds, labels = map(torch.cat, zip(*parts, strict=True))
    auc = mannwhitneyu(odds[labels], odds[~labels]).statistic / (labels.sum() * (~labels).sum())
    print(f"  {path.name}: AUC {auc:.3f}, {((odds > 0) == labels).float().mean():.0%} right", flush=True)


def save(model, path):
    factors = {}
    for name, layer in model.base_model.model.named_modules():
        if hasattr(layer, "lora_A"):
            factors[f"{name}.weight.down"] = layer.lora_A["default"].weight.detach().half()
            factors[f"{name}.weight.up"] = (SCALE * layer.lora_B["default"].weight.detach()).half()
    save_file(factors, path, metadata={"format": "1", "model": MODEL})


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("out", type=Path)
@click.argument("files", nargs=-1, required=True, type=Path)
@click.option("--watch", type=Path, multiple=True, help="A file that is only scored, after each epoch.")
@click.option("--epochs", default=2)
@click.option("--rate", default=6e-4)
def main(out, files, watch, epochs, rate):
    torch.manual_seed(0)
    draw, tokenizer = random.Random(0), AutoTokenizer.from_pretrained(MODEL)
    rows = [row for path in files for row in examples(path) if words(row) <= MOST_WORDS]
    base = AutoModelForSequenceClassification.from_pretrained(MODEL, dtype="float32")
    lora = LoraConfig(r=RANK, lora_alpha=SCALE * RANK, target_modules=MATRICES, layers_to_transform=LAYERS)
    model = get_peft_model(base, lora).eval()  # Dropout would only slow so short a training.
    hasten(base.deberta.encoder)
    optimiser = torch.optim.AdamW([each for each in model.parameters() if each.requires_grad], rate)
    steps = epochs * len(batches(rows, draw))
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 12, steps)
    for epoch in range(1, epochs + 1):
        losses = []
        for batch in batches(rows, draw):
            odds, labels = scored(model, tokenizer, batch)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(odds, 0.03 + 0.94 * labels)
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
            losses.append(loss.item())
        print(f"Epoch {epoch} on {len(rows)} examples: loss {sum(losses) / len(losses):.3f}", flush=True)
        save(model, out)
        for path in watch:
            report(model, tokenizer, path)


if __name__ == "__main__":
    main()
