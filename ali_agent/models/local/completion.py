"""One request to a local model, from its prompt to its reply."""

import re
from concurrent.futures import Future
from typing import Any

import torch
from torch import Tensor

from ali_agent.errors import PromptTooLong
from ali_agent.models.local.blocks import Lease
from ali_agent.models.local.chat import Chat
from ali_agent.models.types import Reply, Request, Stop

_DEFAULT_MAX_TOKENS = 512
TOP_K = 50  # As transformers samples by default. The tail is where a small model's nonsense lives.


class Completion:
    def __init__(self, request: Request, chat: Chat, ends: set[int], context_length: int) -> None:
        self._request, self._chat, self._ends = request, chat, ends
        self._random = torch.Generator().manual_seed(request.seed or 0)
        prompt = chat.prompt(request.messages) + chat.inert(request.prefill)
        self.tokens, self.options = _branches([chat.encode(prompt + choice) for choice in request.choices])
        if not self.options:
            self.tokens = chat.encode(prompt)
        self.prompt_length = len(self.tokens)
        if self.prompt_length >= context_length:
            raise PromptTooLong(f"The prompt has {self.prompt_length} tokens, and {context_length} fit.")
        room = 1 if self.options else request.max_tokens or request.local_max_tokens or _DEFAULT_MAX_TOKENS
        self.most_tokens = min(self.prompt_length + room, context_length)
        self.read = 0  # How many of `tokens` have been through the model.
        self.lease: Lease | None = None
        self.past: Any = None  # A transformers cache, for a network that leases no blocks.
        self.reply: Future[Reply] = Future()

    @property
    def writing(self) -> bool:
        return self.read >= self.prompt_length

    def choose(self, logits: Tensor) -> None:
        """Answers a closed question from the logits of `options`."""
        request, pick = self._request, self._pick(logits)
        probabilities = dict(zip(request.choices, logits.double().softmax(0).tolist(), strict=True))
        self.tokens.append(self.options[pick])
        self._finish(request.prefill + request.choices[pick], "stop", probabilities)

    def write(self, logits: Tensor, likeliest: list[int]) -> None:
        """Takes one of the likeliest tokens, and sets `reply` if that completes it."""
        self.tokens.append(likeliest[self._pick(logits)])
        until = self._request.until
        if self.tokens[-1] in self._ends or (until and re.search(until, self._text())):
            self._finish(self._text(), "stop")
        elif len(self.tokens) >= self.most_tokens:
            self._finish(self._text(), "length")

    def _pick(self, logits: Tensor) -> int:
        if not self._request.temperature:
            return int(logits.argmax())
        top, places = logits.sort(descending=True)
        chances = ((top - top[0]).double() / self._request.temperature).softmax(0)
        return int(places[torch.multinomial(chances, 1, generator=self._random)])

    def _text(self) -> str:
        written = [token for token in self.tokens[self.prompt_length :] if token not in self._ends]
        if not self._request.prefill:
            return self._chat.decode(written)
        # Some tokenizers drop the space that opens a text, so the token before is decoded too.
        before = self.tokens[self.prompt_length - 1 : self.prompt_length]
        return self._request.prefill + self._chat.decode(before + written)[len(self._chat.decode(before)) :]

    def _finish(self, text: str, stop: Stop, probabilities: dict[str, float] | None = None) -> None:
        read, written = self.prompt_length, len(self.tokens) - self.prompt_length
        self.reply.set_result(
            Reply(text, stop, probabilities=probabilities, input_tokens=read, output_tokens=written)
        )


def _branches(answers: list[list[int]]) -> tuple[list[int], list[int]]:
    """The tokens that the answers share, and each one's next. Nothing, unless that token tells all apart."""
    for position, tokens in enumerate(zip(*answers, strict=False)):
        if len(set(tokens)) == len(tokens) > 1:
            return answers[0][:position], list(tokens)
        if len(set(tokens)) > 1:
            break
    return [], []
