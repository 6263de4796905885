"""Serves the calls of many threads from one copy of a model. A call joins the batch at the next step."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import torch
from torch import Tensor

from ali_agent.compute import queued
from ali_agent.errors import ModelError, PromptTooLong
from ali_agent.models.local.blocks import BLOCK, shared_length
from ali_agent.models.local.chat import Chat
from ali_agent.models.local.completion import TOP_K, Candidates, Completion
from ali_agent.models.local.network import Network, Piece
from ali_agent.models.types import Reply, Request

_WORTH_WAITING_FOR = 8  # Tokens of a prompt that another call is about to compute.
# Seconds for which a thin step gives way to another model's full ones. Those lead to further calls of this
# model, which then share its steps.
_PATIENCE = 5.0


class _Work(NamedTuple):
    completion: Completion
    piece: Piece


class _StepSizes(NamedTuple):
    """A step reads all the weights whatever its size, so prompts ride along with writing in small pieces."""

    reading: int  # Tokens of prompts, while no call is writing.
    writing: int  # Tokens of prompts, while some are.
    free: int  # A step of this many tokens takes about as long as a step of one.


def _step_sizes(network: Network) -> _StepSizes:
    if not network.blocks:  # It computes logits for every token that it reads.
        return _StepSizes(reading=256 if network.device.type == "cpu" else 2048, writing=1, free=0)
    if network.device.type != "cpu":
        return _StepSizes(reading=8192, writing=8192, free=256 if network.device.type == "cuda" else 4)
    if network.description["precision"] != "int8":
        return _StepSizes(reading=256, writing=64, free=0)
    cores = min(max(torch.get_num_threads(), 2), 16)
    return _StepSizes(reading=32 * cores, writing=16 * cores, free=8)


class Engine:
    """Each step queues the next, so models take turns, and an idle engine that nobody holds is freed."""

    def __init__(self, network: Network, chat: Chat, ends: set[int], context_length: int) -> None:
        self.network, self.chat, self._ends, self._context_length = network, chat, ends, context_length
        self._arrivals: deque[Completion] = deque()
        self._waiting: list[Completion] = []
        self._running: list[Completion] = []
        self._sizes = _step_sizes(network)
        self._most_step_tokens = self._sizes.reading  # It falls when a step runs out of memory.
        self._serving, self._lock = False, threading.Lock()
        self.tokens_computed = 0

    def complete(self, request: Request) -> Reply:
        completion = Completion(request, self.chat, self._ends, self._context_length)
        if self.network.blocks:
            room = self.network.blocks.capacity * BLOCK
            if completion.prompt_length >= room:
                raise PromptTooLong(f"The prompt has {completion.prompt_length} tokens; memory holds {room}.")
            completion.most_tokens = min(completion.most_tokens, room)
        with self._lock:
            self._arrivals.append(completion)
            if not self._serving:
                self._serving = True
                queued(self._take_turn)
        return completion.reply.result()

    def _take_turn(self) -> None:
        while self._arrivals:
            self._waiting.append(self._arrivals.popleft())
        try:
            self._step()
        except Exception as error:  # noqa: BLE001 - The callers would otherwise wait for ever.
            for completion in self._running or self._waiting:
                _fail(completion, error)
            self._waiting = [completion for completion in self._waiting if not completion.reply.done()]
        if ended := [completion for completion in self._running if completion.reply.done()]:
            for completion in ended:
                self._running.remove(completion)
                completion.past = None
                if self.network.blocks and completion.lease:
                    self.network.blocks.release(completion.lease)
            time.sleep(0.001)  # Lets a caller send its next call.
        with self._lock:
            self._serving = bool(self._arrivals or self._waiting or self._running)
            if self._serving:
                queued(self._take_turn, _PATIENCE if self._is_thin() else 0.0)

    def _is_thin(self) -> bool:
        """Whether the next step would read all the weights for the sake of a few tokens."""
        only_writing = not (self._arrivals or self._waiting) and all(c.writing for c in self._running)
        return only_writing and len(self._running) < self._sizes.free

    @torch.inference_mode()
    def _step(self) -> None:
        writing = any(completion.writing for completion in self._running)
        room = min(self._sizes.writing if writing else self._sizes.reading, self._most_step_tokens)
        self._admit(room)
        unread = {}
        for completion in self._running:
            if tokens := completion.tokens[completion.read :][: 1 if completion.writing else room]:
                unread[completion] = tokens
                room -= 0 if completion.writing else len(tokens)
        # Room that is left is spent on guesses at the next tokens. A wrong guess is simply not used.
        free = min(self._sizes.free, self._most_step_tokens) - sum(map(len, unread.values()))
        batch = []
        for completion, tokens in unread.items():
            guesses = completion.guesses(free) if completion.writing else []
            free -= len(guesses)
            batch.append(_Work(completion, self._piece(completion, tokens + guesses)))
        self._compute_or_divide(batch)

    def _piece(self, completion: Completion, tokens: list[int]) -> Piece:
        end, past = completion.read + len(tokens), completion.past
        if self.network.blocks and completion.lease:
            self.network.blocks.grow(completion.lease, end)
            past = completion.lease.table
        return Piece(tokens, completion.read, past, wanted=max(end - len(completion.tokens) + 1, 0))

    def _compute_or_divide(self, batch: list[_Work]) -> None:
        """A batch that fails is tried again in halves, so that only a call that is at fault fails."""
        try:
            return self._compute(batch)
        except Exception as error:  # noqa: BLE001 - It goes to the caller whose call caused it.
            size = sum(len(work.piece.tokens) for work in batch)
            too_large = isinstance(error, torch.OutOfMemoryError) and size > 1 and self.network.blocks
            if too_large:  # A later step takes a smaller piece of the prompt.
                self._most_step_tokens = min(self._most_step_tokens, max(size // 2, 1))
            elif len(batch) == 1:
                _fail(batch[0].completion, error)
        left = [w for w in batch if w.completion.read == w.piece.start and not w.completion.reply.done()]
        if len(batch) > 1:
            for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
                self._compute_or_divide(half)

    def _compute(self, batch: list[_Work]) -> None:
        states = self.network.read([work.piece for work in batch])
        owners = [completion for completion, piece in batch for _ in range(piece.wanted)]
        scores = {
            owner: self.network.logits(states[row : row + 1], owner.options)[0].cpu()
            for row, owner in enumerate(owners)
            if owner.options
        }
        candidates = self._likeliest(states[[row for row, owner in enumerate(owners) if not owner.options]])
        for completion, piece in batch:
            if completion in scores:
                completion.choose(scores[completion])
            elif piece.wanted:
                guesses = piece.tokens[len(piece.tokens) - piece.wanted + 1 :]
                completion.write(list(islice(candidates, piece.wanted)), guesses)
            completion.read = min(piece.start + len(piece.tokens), len(completion.tokens) - 1)
            completion.past = piece.past
            self.tokens_computed += len(piece.tokens)
            if self.network.blocks and completion.lease:
                self.network.blocks.record(completion.lease, completion.tokens, piece.start, completion.read)

    def _likeliest(self, states: Tensor) -> Iterator[Candidates]:
        """The vocabulary is ranked on the device. Each call then draws among a few, with its own seed."""
        if not len(states):
            return iter(())
        logits = self.network.logits(states)
        top, tokens = logits.topk(min(TOP_K, logits.shape[1]))
        return map(Candidates, top.cpu(), tokens.tolist())

    def _admit(self, room: int) -> None:
        """Starts waiting calls, oldest first, until the step or the cache is full."""
        blocks = self.network.blocks
        reading = [completion for completion in self._running if not completion.writing]
        for completion in list(self._waiting):
            if sum(other.prompt_length - other.read for other in reading) >= room:
                return
            if blocks:
                opening = completion.tokens[:-1]  # The last token is always read, for its logits.
                awaited = blocks.known(opening) + _WORTH_WAITING_FOR
                if any(shared_length(opening, other.tokens) >= awaited for other in reading):
                    continue
                if not (lease := blocks.lease(opening, completion.most_tokens)):
                    return
                completion.lease, completion.read = lease, lease.known
            elif self._running:
                return
            self._waiting.remove(completion)
            self._running.append(completion)
            reading.append(completion)


def _fail(completion: Completion, error: Exception) -> None:
    if not completion.reply.done():
        completion.reply.set_exception(ModelError(f"It failed to run: {error!r:.300}"))
