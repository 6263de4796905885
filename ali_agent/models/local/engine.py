"""Serves the calls of many threads from one copy of a model. A call joins the batch at the next step."""

import atexit
import threading
from collections import deque

import torch
from transformers import AutoTokenizer
from transformers.utils import logging

from ali_agent.compute import computed
from ali_agent.errors import InputError, ModelError
from ali_agent.models.local.chat import Chat
from ali_agent.models.local.checkpoint import Checkpoint
from ali_agent.models.local.completion import Completion
from ali_agent.models.local.packed import Piece
from ali_agent.models.local.precision import load_network
from ali_agent.models.local.prefixes import BLOCK, Prefixes
from ali_agent.models.types import Reply, Request
from ali_agent.text import shorten

_PREFIX_BYTES = 1200 * 2**20
_RUNNING_BYTES = 1800 * 2**20  # For the keys and values of calls under way. Further calls wait.
# A step reads all the weights whatever its size, so prompts ride along with writing, in small pieces.
_STEP_TOKENS = {"writing": 64, "reading": 256, "accelerated": 2048}
_STEPPING = threading.Lock()
atexit.register(_STEPPING.acquire)  # Python aborts if it exits while a thread is inside torch.


class Engine:
    def __init__(self, checkpoint: Checkpoint, device: str, precision: str) -> None:
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        try:
            tokenizer = AutoTokenizer.from_pretrained(checkpoint.name, **checkpoint.pinned)
            self.chat = Chat(tokenizer)
            self.network = computed(lambda: load_network(checkpoint, self.chat, device, precision))
        except (OSError, ValueError, ImportError, torch.OutOfMemoryError) as error:
            raise InputError(f"It cannot be loaded as a language model: {shorten(str(error), 300)}") from None
        ends = self.network.model.generation_config.eos_token_id
        self._ends = {tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])}
        self._context_length = getattr(
            self.network.config.get_text_config(), "max_position_embeddings", 2**20
        )
        self._prefixes = Prefixes(_PREFIX_BYTES)
        self._arrivals: deque[Completion] = deque()
        self._waiting: list[Completion] = []
        self._running: list[Completion] = []
        self._work = threading.Event()
        self.tokens_computed = 0
        threading.Thread(target=self._serve, name=f"engine {checkpoint.name}", daemon=True).start()

    def complete(self, request: Request) -> Reply:
        completion = Completion(request, self.chat, self._ends, self._context_length)
        self._arrivals.append(completion)
        self._work.set()
        return completion.reply.result()

    def _serve(self) -> None:
        while self._work.wait():
            self._work.clear()
            while self._arrivals or self._waiting or self._running:
                try:
                    computed(self._guarded_step)
                except Exception as error:  # noqa: BLE001 - Its callers would otherwise wait for ever.
                    for completion in self._running:
                        if not completion.reply.done():
                            completion.reply.set_exception(ModelError(f"It failed to run: {error!r:.300}"))
                self._running = [completion for completion in self._running if not completion.reply.done()]
                threading.Event().wait(0.001)  # Lets a caller send its next call.

    def _guarded_step(self) -> None:
        with _STEPPING, torch.inference_mode():
            self._step()

    def _step(self) -> None:
        while self._arrivals:
            self._waiting.append(self._arrivals.popleft())
        writing = sum(completion.writing for completion in self._running)
        kind = "accelerated" if self.network.device.type != "cpu" else "writing" if writing else "reading"
        room = _STEP_TOKENS[kind]
        self._admit(room)
        batch: list[tuple[Completion, Piece]] = []
        for completion in self._running:
            tokens = completion.tokens[completion.read :][: 1 if completion.writing else room]
            room -= 0 if completion.writing else len(tokens)
            if tokens:
                last = completion.read + len(tokens) == len(completion.tokens)
                batch.append((completion, Piece(tokens, completion.read, completion.past, int(last))))
        logits = iter(self.network.logits([piece for _, piece in batch]))
        for completion, piece in batch:
            was_reading = not completion.writing
            completion.read, completion.past = completion.read + len(piece.tokens), piece.past
            self.tokens_computed += len(piece.tokens)
            if was_reading and self.network.packs:
                self._prefixes.store(completion.keys[: completion.read // BLOCK], completion.past)
            if piece.wanted:
                completion.advance(next(logits))
            if completion.reply.done():
                completion.past = None

    def _admit(self, room: int) -> None:
        """Starts waiting calls, oldest first, until the step is full."""
        for completion in list(self._waiting):
            reading = [other for other in self._running if not other.writing]
            if sum(other.prompt_length - other.read for other in reading) >= room or self._full():
                return
            # If another call is about to read the next part of this prompt, that is worth waiting for.
            ahead = self._prefixes.known(completion.keys) + 1
            shared = completion.keys[ahead : ahead + 1]
            if self.network.packs and shared and any(o.keys[ahead : ahead + 1] == shared for o in reading):
                continue
            self._waiting.remove(completion)
            self._running.append(completion)
            completion.past = self.network.new_past(completion.most_tokens)
            if self.network.packs:
                completion.read = self._prefixes.restore(completion.keys, completion.past)

    def _full(self) -> bool:
        if not self.network.packs:  # Its sequences run one at a time anyway.
            return bool(self._running)
        return sum(completion.past.nbytes for completion in self._running) >= _RUNNING_BYTES
