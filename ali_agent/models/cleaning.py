"""Makes any backend's reply safe to store and show, and keeps a model's reasoning apart from its answer."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from ali_agent.models.credentials import key_hider
from ali_agent.models.json_data import map_strings, parse_json
from ali_agent.models.messages import reply_from, tool_call
from ali_agent.models.types import Message, Reply
from ali_agent.text import printable

LONGEST_REPLY = 50_000

# How each family of models opens and closes its reasoning.
_MARKS = {
    **{f"<{tag}>": f"</{tag}>" for tag in ("think", "thinking", "thought", "reasoning", "seed:think")},
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|start_thinking|>": "<|end_thinking|>",
    "<|channel>thought": "<channel|>",
}
_OPENING = re.compile(rf"\s*({'|'.join(map(re.escape, _MARKS))})", re.I | re.A)
# The end of a block that the chat template opened. After a space or a quote, the tag is only being mentioned.
_STRAY_END = re.compile(r"""(?<![ \t`'"(])</think>""", re.I)
# The header of one message in gpt-oss's format, such as `<|start|>assistant<|channel|>final<|message|>`.
# A call names its recipient before the channel or after it.
_CHANNEL = re.compile(
    r"(?:<\|start\|>assistant)?( ?to=[^<]{1,100})?"
    r"<\|channel\|>([^<]{0,100})(?:<\|constrain\|>\w{0,20})?<\|message\|>"
)
_CHANNEL_END = re.compile(r"<\|(?:end|return|call)\|>")
# The same format after a server has dropped its special tokens: `analysisThe user…assistantfinalHello`.
_BARE_ANALYSIS = re.compile(r"analysis(?=[A-Z])|analysis(?=.*?assistant(final|commentary))", re.S)
_BARE_END = re.compile(r"assistant(?:final|commentary|(?:analysis)?(?= to=))")


def cleaned(reply: Reply) -> Reply:
    """Printable text of bounded length, with no keys, and with the reasoning moved out of it."""
    hide = key_hider()

    def safe(text: str) -> str:
        return hide(printable(text))

    thoughts, messages = [safe(reply.reasoning)], []
    for message in reply.messages or [_message_of(reply)]:
        message = _safe_message(message, safe)
        if message["role"] == "assistant":
            thought, message["content"] = reasoning_and_answer(message["content"])
            thoughts.append(thought)
        messages.append(message)
    whole = reply_from(messages)
    for message in whole.messages:
        if message["role"] == "assistant":
            message["content"] = message["content"][:LONGEST_REPLY]
    return replace(
        reply,
        text=whole.text[:LONGEST_REPLY],
        stop="length" if len(whole.text) > LONGEST_REPLY else reply.stop,
        reasoning="\n".join(filter(None, thoughts)).strip()[:LONGEST_REPLY],
        tool_calls=whole.tool_calls,
        messages=whole.messages,
    )


def _message_of(reply: Reply) -> Message:
    message = Message(role="assistant", content=reply.text)
    if reply.tool_calls:
        message["tool_calls"] = [
            tool_call(f"call_{n}", call["name"], call["arguments"]) for n, call in enumerate(reply.tool_calls)
        ]
    return message


def _safe_message(message: Message, safe: Callable[[str], str]) -> Message:
    copy: Message = map_strings(message, safe)
    for call in copy.get("tool_calls", []):
        try:  # An escape in the arguments can spell a key or a control character.
            arguments = parse_json(call["function"]["arguments"])
        except ValueError:
            continue
        if (mended := map_strings(arguments, safe, keys=True)) != arguments:
            call["function"]["arguments"] = json.dumps(mended, ensure_ascii=False)
    return copy


def reasoning_and_answer(text: str) -> tuple[str, str]:
    """Reasoning comes before the answer. Once the answer has begun, a tag is text that the user sees."""
    text = text.strip()
    if _CHANNEL.match(text):
        return _by_channel(text)
    if _BARE_ANALYSIS.match(text):
        thought, *answers = _BARE_END.split(text.removeprefix("analysis"))
        return thought, "\n\n".join(answers).strip()
    thoughts, position = [], 0
    while opening := _OPENING.match(text, position):
        closing = re.compile(re.escape(_MARKS[opening[1].lower()]), re.I).search(text, opening.end())
        thoughts.append(text[opening.end() : closing.start() if closing else None])
        position = closing.end() if closing else len(text)
    if not thoughts and (end := _STRAY_END.search(text)) and "<think>" not in text[: end.start()].lower():
        thoughts, position = [text[: end.start()]], end.end()
    return "\n".join(thoughts).strip(), text[position:].strip()


def _by_channel(text: str) -> tuple[str, str]:
    """Only the `analysis` channel is private. A tool call that the server left as markup stays in view."""
    _, *parts = _CHANNEL.split(text)
    thoughts, answers = [], []
    bodies = map(partial(_CHANNEL_END.sub, ""), parts[2::3])
    for before, header, body in zip(parts[::3], parts[1::3], bodies, strict=True):
        channel, _, after = header.strip().partition(" ")
        recipient = (before or after).strip()
        if channel == "analysis" and not recipient:
            thoughts.append(body)
        else:
            answers.append(f"{recipient} {body}".strip())
    return "\n".join(thoughts), "\n\n".join(answers)
