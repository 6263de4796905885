"""Trains a LoRA adapter on better replies, with peft and TRL."""

import gc
import shutil
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any

import huggingface_hub.constants
import torch
from datasets import Dataset, disable_progress_bars
from peft import LoraConfig
from transformers import AutoModelForCausalLM, AutoTokenizer, PrinterCallback, TrainerCallback
from transformers.utils import logging
from trl import SFTConfig, SFTTrainer

from ali_agent.compute import computed, give_way_to_exit
from ali_agent.errors import RunStopped
from ali_agent.models.local.chat import Chat
from ali_agent.settings import Settings
from ali_agent.state import Message
from ali_agent.training.requirements import check_trainable
from ali_agent.waiting import Wait, waiting

__all__ = ["train_adapter"]

SECONDS_BETWEEN_CHECKPOINTS = 60.0
_RANK = 16
_EXAMPLES_A_STEP = 4
_NOT_LEARNT = -100  # The label of a prompt's tokens.
_WRITTEN_LAST = "trainer_state.json"  # A checkpoint without it was cut short.


def train_adapter(
    settings: Settings,
    examples: Sequence[tuple[list[Message], Message]],
    tools: Sequence[dict[str, Any]],
    *,
    epochs: int,
    rate: float,
    checkpoints: Path,
    out: Path,
    halted: Event,
) -> None:
    """Teaches the target each reply to its prompt. It goes on from the last checkpoint, if there is one.

    `out` appears only when training has ended. Setting `halted` saves a checkpoint and raises RunStopped.
    """
    gc.collect()  # Frees the models of the stage before.
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True  # TRL would report each training.
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    disable_progress_bars()
    target = check_trainable(settings.target, settings.device)
    name, pinned = target.checkpoint.name, target.checkpoint.pinned
    tokenizer = AutoTokenizer.from_pretrained(name, **pinned)
    rows = [_tokens(Chat(tokenizer), tokenizer.eos_token_id, *example, tools) for example in examples]
    longest = max(len(row["input_ids"]) for row in rows)
    arguments = SFTConfig(
        output_dir=str(checkpoints),
        num_train_epochs=epochs,
        learning_rate=rate,
        warmup_steps=0.1,
        per_device_train_batch_size=1,  # Padding would be wasted work.
        gradient_accumulation_steps=_EXAMPLES_A_STEP,
        activation_checkpointing=target.must_recompute(longest),
        max_length=None,
        use_cpu=target.device.type == "cpu",
        bf16=target.dtype == torch.bfloat16,
        seed=settings.seed,
        save_strategy="no",
        save_total_limit=2,
        logging_strategy="no",
        report_to="none",
        disable_tqdm=True,
        dataloader_pin_memory=False,
    )

    def train(wait: Wait) -> None:
        model = AutoModelForCausalLM.from_pretrained(name, dtype=target.dtype, **pinned)
        torch.manual_seed(settings.seed)
        trainer = SFTTrainer(
            model,
            args=arguments,
            train_dataset=Dataset.from_list(rows),
            processing_class=tokenizer,
            peft_config=LoraConfig(
                task_type="CAUSAL_LM", r=_RANK, lora_alpha=_RANK, target_modules="all-linear"
            ),
            callbacks=[_Watcher(wait, halted)],
        )
        trainer.remove_callback(PrinterCallback)
        trainer.train(resume_from_checkpoint=_last_checkpoint(checkpoints))
        if trainer.state.global_step < trainer.state.max_steps:
            raise RunStopped("Training was stopped.")
        trainer.model.save_pretrained(checkpoints / out.name, save_embedding_layers=False)

    with waiting(f"Training {name} on {len(rows):,} replies") as wait:
        try:
            computed(lambda: train(wait))
        except torch.OutOfMemoryError:
            raise RunStopped(f"Training ran out of memory, with examples of {longest:,} tokens.") from None
    (checkpoints / out.name).replace(out)
    shutil.rmtree(checkpoints)


def _tokens(
    chat: Chat, end: int, prompt: list[Message], reply: Message, tools: Sequence[dict[str, Any]]
) -> dict[str, list[int]]:
    """The prompt is rendered just as when the target is asked, which TRL's rendering would not ensure."""
    asked = chat.encode(chat.prompt(prompt, tools))
    answer = [*chat.encode_reply(reply), end]
    return {"input_ids": asked + answer, "labels": [_NOT_LEARNT] * len(asked) + answer}


def _last_checkpoint(folder: Path) -> str | None:
    whole = [path.parent for path in folder.glob(f"checkpoint-*/{_WRITTEN_LAST}") if path.stat().st_size]
    return str(max(whole, key=lambda path: int(path.name.rpartition("-")[2]))) if whole else None


class _Watcher(TrainerCallback):  # type: ignore[misc]
    """Shows progress, saves a checkpoint now and then, and stops when told to."""

    def __init__(self, wait: Wait, halted: Event) -> None:
        self._wait, self._halted, self._saved = wait, halted, time.monotonic()

    def on_substep_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        give_way_to_exit()

    def on_step_end(self, args: Any, state: Any, control: Any, **others: Any) -> None:
        self._wait.done = state.global_step / state.max_steps
        control.should_training_stop |= self._halted.is_set()
        if self._halted.is_set() or time.monotonic() - self._saved >= SECONDS_BETWEEN_CHECKPOINTS:
            control.should_save, self._saved = True, time.monotonic()
