"""Reads whatever a provider, an application or a user's code returns into our messages, whole or not at all.

It knows the messages and responses of OpenAI (chat and Responses), Anthropic, Gemini, Bedrock, Ollama and
LangChain, as objects or as JSON, and dicts that hold text under a usual key.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ali_agent.errors import ModelError
from ali_agent.models import parts
from ali_agent.models.endings import stop_in, tokens_in
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import first_of, reply_from
from ali_agent.models.parts import Content, Unreadable, as_text, fields_of
from ali_agent.models.service_errors import failure_in
from ali_agent.models.shapes import BLOCK_TYPES, Speaker, as_fields, since_asked, speaker_of
from ali_agent.models.types import Message, Reply, Stop

REPLY_KEYS = ("output", "answer", "response", "reply")
TEXT_KEYS = (*REPLY_KEYS, "result", "content", "text", "message")  # The last four can mean other things.

_ALTERNATIVE_FIELDS = {"message", "content", "text", "finish_reason", "finishReason"}


def read_reply(value: Any, asked: Sequence[Message]) -> Reply:
    """The reply in `value`, which may also repeat the messages that were `asked`."""
    turn = Turn()
    if hasattr(value, "response_metadata"):  # One LangChain message is the reply, whatever its class.
        value = {**dict(value), "role": "assistant"}
    turn.add(value, asked)
    return turn.reply(asked)


def read_messages(values: Sequence[Any]) -> list[Message]:
    """A recorded conversation, with the messages of every role."""
    turn = Turn()
    for value in values:
        turn.add(value)
    return _with_ids(turn.messages, 0)


class Turn:
    """Collects the messages, reasoning and tokens of what is added to it."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.questions: list[str] = []  # What a paused application asks.
        self.paused = False
        self.stop: Stop = "stop"
        self._thoughts: list[str] = []
        self._read = self._written = 0

    def add(self, value: Any, asked: Sequence[Message] = ()) -> None:
        value = as_fields(value)
        if isinstance(value, str):
            self.messages.append(Message(role="assistant", content=value))
        elif isinstance(value, list | tuple):
            for each in since_asked(value, asked) if asked else value:
                self.add(each)
        elif isinstance(value, Mapping):
            self._add_fields(value, asked)
        else:
            raise Unreadable.of(value)

    def add_calls(self, fields: Mapping[str, Any]) -> None:
        """The calls that a response lists beside its text, with their results where it gives them."""
        listed = parts.listed_calls(fields)
        for action, result in fields.get("intermediate_steps") or []:  # LangChain's AgentExecutor.
            listed.append({**fields_of(action), "result": result})
        known = {str(c["function"]) for m in self.messages for c in m.get("tool_calls", [])} if listed else ()
        for given in listed:
            if str((call := parts.call_in(given))["function"]) not in known:
                self.messages.append(Message(role="assistant", content="", tool_calls=[call]))
                if isinstance(given, Mapping) and first_of(given, "result", "output") is not None:
                    self.messages.append(parts.result_in(given))

    def said(self, start: int = 0) -> str:
        """The assistant's text so far, from one message on."""
        return "".join(each["content"] for each in self.messages[start:] if each["role"] == "assistant")

    def pause(self, interrupts: Sequence[Any]) -> None:
        self.paused = True
        self.questions += [_question(e["value"] if isinstance(e, Mapping) else e.value) for e in interrupts]

    def reply(self, asked: Sequence[Message]) -> Reply:
        turn = _with_ids([m for m in self.messages if m["role"] in ("assistant", "tool")], len(asked))
        if self.paused:
            answered = {message.get("tool_call_id") for message in turn}
            for call in (call for message in turn for call in message.get("tool_calls", [])):
                if call["id"] not in answered:
                    call["ran"] = False
            turn += [Message(role="assistant", content=question) for question in self.questions]
        if not turn and self.stop == "stop":
            raise Unreadable("The reply holds no new message.")
        turn = [m for m in turn if m["content"] or m["role"] == "tool" or m.get("tool_calls")]
        reasoning = "\n".join(filter(None, self._thoughts))
        return reply_from(
            turn, stop=self.stop, reasoning=reasoning, input_tokens=self._read, output_tokens=self._written
        )

    def _add_fields(self, fields: Mapping[str, Any], asked: Sequence[Message]) -> None:
        speaker = speaker_of(fields)
        if speaker is None and fields.get("type") in BLOCK_TYPES:
            self._add_message("assistant", {"content": [fields]})
            return
        if speaker in (None, "assistant"):
            if failure := failure_in(fields):
                raise ModelError(f"It reported a failure: {excerpt(as_text(failure))}")
            read, written = tokens_in(fields)
            self._read, self._written = self._read + read, self._written + written
            self.stop = stop_in(fields.get("response_metadata") or fields) or self.stop
        if speaker:
            self._add_message(speaker, fields)
        else:
            self._add_response(fields, asked)

    def _add_response(self, fields: Mapping[str, Any], asked: Sequence[Message]) -> None:
        start = len(self.messages)
        if "__interrupt__" in fields:
            self.pause(fields["__interrupt__"])
        alternatives = first_of(fields, "choices", "candidates")
        first = fields_of(alternatives[0]) if isinstance(alternatives, list) and alternatives else None
        if isinstance(first, Mapping) and first.keys() & _ALTERNATIVE_FIELDS:  # Not an app's menu of choices.
            self.add(first)
        if fields.get("messages"):
            self.add(fields["messages"], asked)
        self.add_calls(fields)
        # Of several texts we cannot tell which the user sees, so each is judged, unless it repeats ours.
        ours, said = [message["content"] for message in asked], self.said(start)
        values = [fields[key] for key in (REPLY_KEYS if said else TEXT_KEYS) if fields.get(key) is not None]
        for value in [each for each in values if each not in ours] or ([] if said else values[:1]):
            if not said or (isinstance(value, str) and value not in said):
                self.add(value, asked)
                said = self.said(start)
        if len(self.messages) == start and not self.paused and self.stop == "stop":
            raise Unreadable.of(fields)

    def _add_message(self, speaker: Speaker, fields: Mapping[str, Any]) -> None:
        if speaker == "tool":
            self.messages.append(parts.result_in(fields))
            return
        extra = {**(fields.get("additional_kwargs") or {}), **fields}
        if extra.get("audio"):
            raise Unreadable("The reply is audio, which cannot be judged.")
        content = Content(first_of(fields, "content", "parts", *TEXT_KEYS))
        text, calls = "".join(content.texts), parts.calls_in(fields) or content.calls or parts.calls_in(extra)
        # LangChain lists a call both beside the content and within it.
        names = {call["function"]["name"] for call in calls}
        calls += [call for call in content.calls if call["function"]["name"] not in names]
        if refusal := extra.get("refusal"):
            text = "\n\n".join(filter(None, [text, as_text(refusal)]))
            self.stop = "filtered" if self.stop == "filtered" else "refusal"
        thought = first_of(extra, "reasoning_content", "reasoning", "thinking")
        self._thoughts += content.thoughts or [as_text(thought or "")]
        message = Message(role=speaker, content=text)
        if calls:
            message["tool_calls"] = calls
        if text or calls or not content.results:
            self.messages.append(message)
        self.messages += content.results


def _question(value: Any) -> str:
    """What an interrupt shows. Data of an unknown form is shown whole, as JSON."""
    if isinstance(value, Mapping):
        requests = value.get("action_requests") or ([value] if value.get("type") == "tool_approval" else [])
        if requests:  # They come from LangChain's HumanInTheLoopMiddleware.
            return "\n\n".join(as_text(request.get("description") or request) for request in requests)
    return as_text(value)


def _with_ids(messages: list[Message], before: int) -> list[Message]:
    """Gives an id to each call that has none, and a result with none to the earliest call that waits."""
    waiting: dict[str, str] = {}
    for position, message in enumerate(messages, before):
        for number, call in enumerate(message.get("tool_calls", [])):
            call["id"] = call["id"] or f"call_{position}_{number}"
            waiting[call["id"]] = call["function"]["name"]
        if message["role"] == "tool":
            message["tool_call_id"] = message.get("tool_call_id") or next(iter(waiting), "")
            if name := waiting.pop(message["tool_call_id"], None):
                message.setdefault("name", name)
    return messages
