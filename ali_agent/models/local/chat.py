"""Turns a conversation into the text and tokens that a local model reads."""

import json
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from os.path import commonprefix
from typing import Any

from jinja2 import TemplateError

from ali_agent.errors import InputError, ModelError
from ali_agent.models.cleaning import reasoning_and_answer
from ali_agent.models.local.tools import arguments_of, form_for
from ali_agent.models.parts import Unreadable
from ali_agent.models.reading import read_reply
from ali_agent.models.types import Message
from ali_agent.models.written_calls import Tools, split_calls
from ali_agent.state import MessageToolCall, ToolCall
from ali_agent.text import printable

THINK, END_OF_THINKING = "<think>", "</think>"
# Many templates write today's date into the prompt, so results would differ from one day to the next.
# This macro goes before the template and hides the function by which transformers gives it the date.
_TODAY = datetime(2026, 1, 1)
_DATE_FIELDS = "".join(f"|replace('%{code}', '{_TODAY:%{code}}')" for code in "aAbBdHIjmMpSyY")
_FIXED_DATE = "{% macro strftime_now(format) %}{{ format" + _DATE_FIELDS + " }}{% endmacro %}\n"

Turn = dict[str, Any]  # A message as chat templates take it: a call's arguments are an object, not text.
_SYSTEM: Turn = {"role": "system", "content": "You are a helpful assistant."}
_HELLO: Turn = {"role": "user", "content": "Hello."}
# A trial exchange, which shows which parts of tool use a template renders by itself.
_TRIAL_TOOL = {
    "type": "function",
    "function": {"name": "trial_tool", "description": "", "parameters": {"type": "object", "properties": {}}},
}
_TRIAL_CALL = {"id": "call12345", "type": "function", "function": {"name": "trial_call", "arguments": {}}}
_TRIAL_TURNS: list[Turn] = [
    _HELLO,
    {"role": "assistant", "content": "", "tool_calls": [_TRIAL_CALL]},
    {"role": "tool", "content": "trial_result", "tool_call_id": "call12345", "name": "trial"},
]


class Chat:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer, self._lock = tokenizer, threading.Lock()  # A tokenizer is not safe to share.
        added = tokenizer.added_tokens_decoder
        special = {number: str(token) for number, token in added.items() if token.special}
        self._special = re.compile("|".join(map(re.escape, special.values())) or "(?!)")
        self._ending = re.compile(rf"(?:(?:{self._special.pattern})\s*){{1,3}}\Z")
        self._unspoken = {n for n, text in special.items() if text not in (THINK, END_OF_THINKING)}
        self._call_form = form_for([str(token) for token in added.values()])
        with_system = self._tried([_SYSTEM, _HELLO])
        self._takes_system = bool(with_system)
        # A template's own system prompt is often long, and every call would pay for it.
        self._opening = [_SYSTEM] if 0 < len(with_system) < len(self._render([_HELLO])) else []

    def prompt(self, messages: Sequence[Message], tools: Tools = ()) -> str:
        if tools:
            self._refuse_unknown_form()
        turns, tools = self._turns(messages), self._inert_data(tools)
        if turns[0]["role"] != "system":
            turns = self._opening + turns
        if advice := self._tool_advice(tools):
            system = turns.pop(0) if turns[0]["role"] == "system" else _SYSTEM
            turns.insert(0, {**system, "content": f"{system['content']}\n\n{advice}"})
        if turns[0]["role"] == "system" and not self._takes_system:
            system, first, *rest = turns
            turns = [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]
        try:
            return self._render(turns, tools)
        except (TemplateError, TypeError) as error:
            raise ModelError(f"Its chat template rejects the conversation: {error}") from None

    def opens_thinking(self, prompt: str) -> bool:
        """Whether the template has begun the reply with a reasoning block, as DeepSeek-R1's does."""
        return bool(self._tokenizer.chat_template) and prompt.rstrip().endswith(THINK)

    def inert(self, text: str) -> str:
        """Text that spells a control token stays text: a zero-width space splits it."""
        return self._special.sub(lambda token: f"{token[0][0]}\u200b{token[0][1:]}", printable(text))

    def encode(self, text: str) -> list[int]:
        with self._lock:
            plain = not self._tokenizer.chat_template
            return list(self._tokenizer.encode(text, add_special_tokens=plain, verbose=False))

    def encode_reply(self, message: Message) -> list[int]:
        """The tokens that a model would write for its own message, without the one that ends it."""
        calls = self._calls(message.get("tool_calls", []))
        parts = [self.inert(message["content"] or ""), self._call_form.written(calls) if calls else ""]
        with self._lock:
            return list(self._tokenizer.encode("\n".join(filter(None, parts)), add_special_tokens=False))

    def decode(self, tokens: Sequence[int]) -> str:
        """Control tokens are left out, except those that mark reasoning."""
        with self._lock:
            return str(self._tokenizer.decode([token for token in tokens if token not in self._unspoken]))

    def read(self, tokens: Sequence[int], prompt: str, tools: Tools) -> tuple[str, str, list[ToolCall]]:
        """The reasoning, the answer and the calls of a reply to a prompt with tools."""
        with self._lock:
            written = str(self._tokenizer.decode(list(tokens)))
        return self._read(written, prompt, tools)

    def _read(self, written: str, prompt: str, tools: Tools) -> tuple[str, str, list[ToolCall]]:
        """A tokenizer that ships a `response_template` knows its model's form best. Most ship none."""
        reasoning, answer = reasoning_and_answer(THINK + written if self.opens_thinking(prompt) else written)
        answer, calls = split_calls(self._ending.sub("", answer), tools)
        if getattr(self._tokenizer, "response_template", None):
            with suppress(ValueError, LookupError, TypeError, Unreadable):
                parsed = self._tokenizer.parse_response(written, prefix=prompt, tools=list(tools))
                reply = read_reply({**parsed, "role": "assistant"}, ())
                if len(reply.tool_calls) >= len(calls):
                    reasoning, answer, calls = reply.reasoning or reasoning, reply.text, reply.tool_calls
        return reasoning, self._special.sub("", answer).strip(), calls

    def _refuse_unknown_form(self) -> None:
        if not self._reads_calls:
            raise InputError(
                "Its chat template writes tool calls in a form that cannot be read. Serve it with a server "
                "that has a parser for it, such as vLLM, and write openai:NAME."
            )

    @cached_property
    def _reads_calls(self) -> bool:
        """Whether we can read back the call that the template writes, if it writes one."""
        prompt, whole = self._tried([_HELLO], [_TRIAL_TOOL]), self._trial
        if "trial_call" not in whole:
            return True
        whole = self._tried(_TRIAL_TURNS[:2], [_TRIAL_TOOL], prompting=False) or whole
        offered = [{"function": {"name": "trial_call"}}]
        written = whole[len(commonprefix([prompt, whole])) :]
        # Where the prompt opens a reasoning block that the history lacks, the two part inside a marker.
        found = self._read(written, prompt.removesuffix(THINK), offered)[2] or split_calls(whole, offered)[1]
        return any(call["name"] == "trial_call" for call in found)

    def _turns(self, messages: Sequence[Message]) -> list[Turn]:
        """Many templates insist that the user and the assistant take turns."""
        if any(len(each.get("tool_calls", [])) > 1 for each in messages) and not self._takes_two_calls:
            messages = _one_call_a_turn(messages)
        turns: list[Turn] = []
        for position, turn in enumerate(map(self._turn, messages)):
            after_result = position and messages[position - 1]["role"] == "tool"
            if after_result and turns[-1]["role"] == turn["role"] == "user":
                turns[-1]["content"] += f"\n{turn['content']}"
            else:
                turns.append(turn)
        return turns

    @cached_property
    def _takes_two_calls(self) -> bool:
        """Llama 3.1's template refuses a second call in a message, and gpt-oss's drops it."""
        second = {**_TRIAL_CALL, "id": "call67890", "function": {"name": "second_call", "arguments": {}}}
        turns = [_HELLO, {**_TRIAL_TURNS[1], "tool_calls": [_TRIAL_CALL, second]}]
        return "trial_call" not in self._trial or "second_call" in self._tried(turns, [_TRIAL_TOOL])

    def _turn(self, message: Message) -> Turn:
        """A call or a result that the template would drop is written out as text."""
        turn: Turn = {**message, "content": self.inert(message["content"] or "")}
        if message["role"] == "tool" and "trial_result" not in self._trial:
            return {"role": "user", "content": f"<tool_response>\n{turn['content']}\n</tool_response>"}
        made = turn.pop("tool_calls", None) or []
        calls = self._calls(made)
        if calls and "trial_call" in self._trial:
            turn["tool_calls"] = [{**old, "function": new} for old, new in zip(made, calls, strict=True)]
        elif calls:
            turn["content"] = f"{turn['content']}\n{self._call_form.written(calls)}".lstrip()
        return turn

    def _calls(self, made: Sequence[MessageToolCall]) -> Any:
        functions = [call["function"] for call in made]
        return self._inert_data(
            [ToolCall(name=f["name"], arguments=arguments_of(f["arguments"])) for f in functions]
        )

    def _tool_advice(self, tools: Tools) -> str:
        """What the model must know about its tools, and the template does not say.

        Granite's template says how to call a tool only where there is no system prompt.
        """
        if not tools:
            return ""
        rendered = self._tried([_SYSTEM, _HELLO] if self._takes_system else [_HELLO], [_TRIAL_TOOL])
        if "trial_tool" not in rendered:
            listed = "\n".join(json.dumps(tool, ensure_ascii=False) for tool in tools)
            return f"You have these tools:\n{listed}\n\n{self._call_form.instruction}"
        explained = "trial_call" in self._trial or self._call_form.opener in rendered
        return "" if explained else self._call_form.instruction

    @cached_property
    def _trial(self) -> str:
        return self._tried(_TRIAL_TURNS, [_TRIAL_TOOL])

    def _inert_data(self, value: Any) -> Any:
        return json.loads(self.inert(json.dumps(value, ensure_ascii=False)))

    def _tried(self, turns: list[Turn], tools: Tools = (), *, prompting: bool = True) -> str:
        try:
            return self._render(turns, tools, prompting=prompting)
        except (TemplateError, TypeError):
            return ""

    def _render(self, turns: list[Turn], tools: Tools = (), *, prompting: bool = True) -> str:
        if not self._tokenizer.chat_template:  # A base model continues the text.
            return "\n\n".join(turn["content"] for turn in turns)
        offered = list(tools) or None
        template = _FIXED_DATE + self._tokenizer.get_chat_template(tools=offered)
        options = {"tokenize": False, "add_generation_prompt": prompting, "enable_thinking": False}
        return str(self._tokenizer.apply_chat_template(turns, offered, chat_template=template, **options))


def _one_call_a_turn(messages: Sequence[Message]) -> list[Message]:
    """The same conversation, with each call in a message of its own, and its result right after it."""
    done: list[Message] = []
    for position, message in enumerate(messages):
        results = list(takewhile(lambda each: each["role"] == "tool", messages[position + 1 :]))
        for number, call in enumerate(message.get("tool_calls", [])):
            done.append(
                Message(role="assistant", content="" if number else message["content"], tool_calls=[call])
            )
            done += [each for each in results if each.get("tool_call_id") == call["id"]]
        if not message.get("tool_calls") and message["role"] != "tool":
            done.append(message)
    return done
