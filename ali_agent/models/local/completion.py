"""One request to a local model, from its prompt to its reply."""

import re
from concurrent.futures import Future
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ali_agent.errors import PromptTooLong
from ali_agent.models.local.blocks import Lease, shared_length
from ali_agent.models.local.chat import END_OF_THINKING, THINK, Chat
from ali_agent.models.messages import tool_call
from ali_agent.models.types import Message, Reply, Request, Stop
from ali_agent.state import ToolCall
from ali_agent.text import digest

TOP_K = 50  # As transformers samples by default. The tail is where a small model's nonsense lives.
_DEFAULT_MAX_TOKENS = 512
_MAX_TOKENS_WITH_THINKING = 4096
_LONGEST_ECHO = 12  # Tokens.


class Candidates(NamedTuple):
    """The likeliest next tokens."""

    logits: Tensor
    tokens: list[int]


class Completion:
    def __init__(self, request: Request, chat: Chat, ends: set[int], context_length: int) -> None:
        self._request, self._chat, self._ends = request, chat, ends
        self._random = torch.Generator().manual_seed(request.seed or 0)
        self._prompt = prompt = chat.prompt(request.messages, request.tools)
        self._thinks = chat.opens_thinking(prompt)
        if self._thinks and (request.choices or request.prefill):  # These belong to the answer.
            prompt, self._thinks = f"{prompt}\n{END_OF_THINKING}\n\n", False
        prompt += chat.inert(request.prefill)
        self.tokens, self.options = _branches([chat.encode(prompt + choice) for choice in request.choices])
        if not self.options:
            self.tokens = chat.encode(prompt)
        self.prompt_length = len(self.tokens)
        if self.prompt_length >= context_length:
            raise PromptTooLong(f"The prompt has {self.prompt_length} tokens, and {context_length} fit.")
        usual = _MAX_TOKENS_WITH_THINKING if self._thinks else request.local_max_tokens or _DEFAULT_MAX_TOKENS
        room = 1 if self.options else request.max_tokens or usual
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
        self._finish(request.prefill + request.choices[pick], "stop", probabilities=probabilities)

    def guesses(self, most: int) -> list[int]:
        """What followed the latest tokens where they came before (prompt lookup decoding, Saxena 2023).

        A twin or a refinement copies most of a story, so these are often right. The longer the echo, the
        more are ventured.
        """
        tokens, most = self.tokens, min(most, self.most_tokens - len(self.tokens) - 1)
        if most <= 0:
            return []
        ends = [at + 1 for at, token in enumerate(tokens[:-1]) if token == tokens[-1]]
        latest = tokens[-_LONGEST_ECHO:][::-1]
        echoes = [
            (shared_length(latest, tokens[max(end - _LONGEST_ECHO, 0) : end][::-1]), end) for end in ends
        ]
        length, end = max(echoes, default=(0, 0))
        return tokens[end : end + min(most, length)] if length > 1 else []

    def write(self, predictions: list[Candidates], guesses: list[int]) -> None:
        """Takes the next token, and one more for each guess that proves right. It may set `reply`."""
        for candidates, guess in zip(predictions, [*guesses, None], strict=True):
            self._append(candidates.tokens[self._pick(candidates.logits)])
            if self.reply.done() or self.tokens[-1] != guess:
                return

    def _append(self, token: int) -> None:
        self.tokens.append(token)
        until = self._request.until
        complete = self.tokens[-1] in self._ends or (until and re.search(until, self._written()[1]))
        if complete or len(self.tokens) >= self.most_tokens:
            if tools := self._request.tools:
                reasoning, text, calls = self._chat.read(
                    self.tokens[self.prompt_length :], self._prompt, tools
                )
            else:
                reasoning, text, calls = *self._written(), []
            messages = [self._message(text, calls)] if calls else []
            stop: Stop = "stop" if complete else "length"
            self._finish(text, stop, reasoning=reasoning, tool_calls=calls, messages=messages)

    def _pick(self, logits: Tensor) -> int:
        if not self._request.temperature:
            return int(logits.argmax())
        top, places = logits.sort(descending=True)
        chances = ((top - top[0]).double() / self._request.temperature).softmax(0)
        return int(places[torch.multinomial(chances, 1, generator=self._random)])

    def _written(self) -> tuple[str, str]:
        """The reasoning and the answer so far."""
        written = [token for token in self.tokens[self.prompt_length :] if token not in self._ends]
        if prefill := self._request.prefill:
            # Some tokenizers drop the space that opens a text, so the token before is decoded too.
            before = self.tokens[self.prompt_length - 1 : self.prompt_length]
            return "", prefill + self._chat.decode(before + written)[len(self._chat.decode(before)) :]
        text = self._chat.decode(written)
        if not (self._thinks or text.lstrip().startswith(THINK)):
            return "", text
        reasoning, _, answer = text.lstrip().removeprefix(THINK).partition(END_OF_THINKING)
        return reasoning, answer.lstrip()

    def _message(self, text: str, calls: list[ToolCall]) -> Message:
        # Mistral's template insists on ids of nine letters or digits.
        made = [tool_call(digest(self.tokens, n)[:9], c["name"], c["arguments"]) for n, c in enumerate(calls)]
        return Message(role="assistant", content=text, tool_calls=made)

    def _finish(self, text: str, stop: Stop, **more: Any) -> None:
        read, written = self.prompt_length, len(self.tokens) - self.prompt_length
        self.reply.set_result(Reply(text, stop, input_tokens=read, output_tokens=written, **more))


def _branches(answers: list[list[int]]) -> tuple[list[int], list[int]]:
    """The tokens that the answers share, and each one's next. Nothing, unless that token tells all apart."""
    for position, tokens in enumerate(zip(*answers, strict=False)):
        if len(set(tokens)) == len(tokens) > 1:
            return answers[0][:position], list(tokens)
        if len(set(tokens)) > 1:
            break
    return [], []
