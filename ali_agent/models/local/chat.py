"""Turns a conversation into the text and tokens that a local model reads."""

import re
import threading
from collections.abc import Sequence
from typing import Any

from jinja2 import TemplateError

from ali_agent.errors import ModelError
from ali_agent.models.types import Message
from ali_agent.text import printable

_SYSTEM = Message(role="system", content="You are a helpful assistant.")
_HELLO = Message(role="user", content="Hello.")


class Chat:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self._lock = tokenizer, threading.Lock()  # A tokenizer is not safe to share.
        special = [str(token) for token in tokenizer.added_tokens_decoder.values() if token.special]
        self._special = re.compile("|".join(map(re.escape, special)) or "(?!)")
        try:
            with_system = self._render([_SYSTEM, _HELLO])
        except TemplateError:
            with_system = ""
        self._takes_system = bool(with_system)
        # A template's own system prompt is often long, and may hold today's date, which would change results.
        self._opening = [_SYSTEM] if 0 < len(with_system) < len(self._render([_HELLO])) else []

    def prompt(self, messages: Sequence[Message]) -> str:
        turns = [Message(role=turn["role"], content=self.inert(turn["content"])) for turn in messages]
        if turns[0]["role"] != "system":
            turns = self._opening + turns
        elif not self._takes_system:
            system, first, *rest = turns
            turns = [Message(role="user", content=f"{system['content']}\n\n{first['content']}"), *rest]
        try:
            return self._render(turns)
        except TemplateError as error:
            raise ModelError(f"Its chat template rejects the conversation: {error}") from None

    def inert(self, text: str) -> str:
        """Text that spells a control token stays text: a zero-width space splits it."""
        return self._special.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", printable(text))

    def encode(self, text: str) -> list[int]:
        with self._lock:
            plain = not self._tokenizer.chat_template
            return list(self._tokenizer.encode(text, add_special_tokens=plain, verbose=False))

    def decode(self, tokens: Sequence[int]) -> str:
        with self._lock:
            return str(self._tokenizer.decode(list(tokens), skip_special_tokens=True))

    def _render(self, turns: list[Message]) -> str:
        if not self._tokenizer.chat_template:  # A base model continues the text.
            return "\n\n".join(turn["content"] for turn in turns)
        options = {"tokenize": False, "add_generation_prompt": True, "enable_thinking": False}
        return str(self._tokenizer.apply_chat_template(turns, **options))
