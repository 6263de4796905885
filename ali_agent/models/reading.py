"""Reads whatever a provider, an application or a user's code returns into our messages, whole or not at all.

It knows the messages and responses of OpenAI (chat and Responses), Anthropic, Gemini, Bedrock, Ollama,
LangChain, Pydantic AI, the AI SDK, A2A and OpenTelemetry, as objects or as JSON, and dicts that hold text
under a usual key. A field that it does not read is set aside, and is a refusal if it could hold a call.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ali_agent.errors import ModelError
from ali_agent.models import parts, shapes
from ali_agent.models.blocks import Content, Speaker, is_block
from ali_agent.models.endings import stop_in, tokens_in
from ali_agent.models.faults import excerpt
from ali_agent.models.messages import first_of, reply_from, tool_call
from ali_agent.models.pairing import news, paired
from ali_agent.models.parts import Unreadable, as_text, calls_of, fields_of
from ali_agent.models.service_errors import failure_in
from ali_agent.models.types import Message, Reply, Stop, Tokens
from ali_agent.models.unread import refuse_unread_calls

REPLY_KEYS = ("output", "answer", "response", "reply")
TEXT_KEYS = (*REPLY_KEYS, "result", "content", "text", "message")  # The last four can mean other things.

_ALTERNATIVE_FIELDS = {"message", "content", "text", "finish_reason", "finishReason"}
# Where Gemini's SDK keeps the calls that it ran by itself.
_HISTORIES = ("messages", "automatic_function_calling_history", "automaticFunctionCallingHistory")
_READ = {*parts.CALL_FIELDS, *_HISTORIES, "toolResults", "intermediate_steps", "__interrupt__", "parts"}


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
    return turn.whole()


class Turn:
    """Collects the messages, reasoning and tokens of what is added to it."""

    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.questions: list[str] = []  # What a paused application asks.
        self.unread: list[tuple[str, Any]] = []  # Fields by name. They are checked once every call is known.
        self.paused = False
        self.stop: Stop = "stop"
        self._awaited: set[str] = set()
        self._thoughts: list[str] = []
        self._tokens = Tokens()

    def add(self, value: Any, asked: Sequence[Message] = ()) -> None:
        if callable(getattr(value, "new_messages", None)):  # The result of a run of Pydantic AI.
            self._add_run(value)
        elif isinstance(value := shapes.as_fields(value), str):
            self.messages.append(Message(role="assistant", content=value))
        elif isinstance(value, list | tuple):
            start, proved = shapes.start_of_turn(value, asked) if asked else (0, True)
            if not proved:
                self.unread.append(("an earlier message", value[:start]))
            for each in value[start:]:
                self.add(each)
        elif isinstance(value, Mapping):
            self._add_fields(value, asked)
        else:
            raise Unreadable.of(value)

    def add_calls(self, fields: Mapping[str, Any]) -> None:
        """Adds the calls and results that a response lists beside its text, and sets the rest aside."""
        steps = fields.get("intermediate_steps") or []  # LangChain's AgentExecutor.
        for listed in [*parts.listed_calls(fields), [{**fields_of(a), "result": r} for a, r in steps]]:
            if listed:
                content = Content("assistant")
                for call in listed:
                    content.add_call(call)
                self._take(content, self._since_user())
        self._add_results(fields, self._since_user())
        # A response of OpenAI's repeats the tools on offer, among them hosted ones that have only a type.
        read = _READ | {"tools"} if fields.get("object") == "response" else _READ
        self.unread += [each for each in fields.items() if each[0] not in read]

    def said(self, start: int = 0) -> str:
        """The assistant's text so far, from one message on."""
        return "".join(each["content"] for each in self.messages[start:] if each["role"] == "assistant")

    def pause(self, interrupts: Sequence[Any]) -> None:
        self.paused = True
        self.questions += [_question(e["value"] if isinstance(e, Mapping) else e.value) for e in interrupts]

    def whole(self, asked: Sequence[Message] = ()) -> list[Message]:
        """The messages of every role. Raises Unreadable if a call may have been missed."""
        known = calls_of([*asked, *self.messages])
        messages = paired(self.messages, asked)
        refuse_unread_calls(self.unread, known + calls_of(messages))
        return messages

    def reply(self, asked: Sequence[Message]) -> Reply:
        turn = [message for message in self.whole(asked) if message["role"] in ("assistant", "tool")]
        if self.paused:
            answered = {message.get("tool_call_id") for message in turn}
            for call in calls_of(turn):
                if call["id"] not in answered:
                    call["ran"] = False
            turn += [Message(role="assistant", content=question) for question in self.questions]
        if not turn and self.stop == "stop":
            raise Unreadable("The reply holds no new message.")
        turn = [m for m in turn if m["content"] or m["role"] == "tool" or m.get("tool_calls")]
        reasoning = "\n".join(dict.fromkeys(filter(None, self._thoughts)))
        counts = {f"{kind}_tokens": count for kind, count in self._tokens._asdict().items()}
        return reply_from(turn, stop=self.stop, reasoning=reasoning, **counts)

    def _add_fields(self, fields: Mapping[str, Any], asked: Sequence[Message]) -> None:
        if is_block(fields):
            self._take(Content("assistant", [fields]))
            return
        speaker = shapes.speaker_of(fields)
        if speaker in (None, "assistant"):
            if failure := failure_in(fields):
                raise ModelError(f"It reported a failure: {excerpt(as_text(failure))}")
            self._tokens = Tokens(*map(sum, zip(self._tokens, tokens_in(fields), strict=True)))
            self.stop = stop_in(fields.get("response_metadata") or fields) or self.stop
        if speaker:
            self._add_message(speaker, fields)
        elif task := next(filter(shapes.is_task, (fields, fields_of(fields.get("task")))), None):
            self._add_task(task, asked)
        else:
            self._add_response(fields, asked)

    def _add_response(self, fields: Mapping[str, Any], asked: Sequence[Message]) -> None:
        start = len(self.messages)
        if "__interrupt__" in fields:
            self.pause(fields["__interrupt__"])
        if history := first_of(fields, *_HISTORIES):
            self.add(history, asked)
        for step in shapes.steps_in(fields):
            self._add_message("assistant", step)
        start = max(start, self._since_user())
        alternatives = first_of(fields, "choices", "candidates")
        first = fields_of(alternatives[0]) if isinstance(alternatives, list) and alternatives else None
        if isinstance(first, Mapping) and first.keys() & _ALTERNATIVE_FIELDS:  # Not an app's menu of choices.
            self._add_again(first, start)
        # Of several texts we cannot tell which the user sees, so each is judged, unless it repeats ours.
        ours, said = [message["content"] for message in asked], self.said(start)
        keys = [key for key in TEXT_KEYS if fields.get(key) is not None]
        keys = [key for key in keys if not said or key in REPLY_KEYS or shapes.describes_itself(fields[key])]
        read = set()
        for key in [key for key in keys if fields[key] not in ours] or ([] if said else keys[:1]):
            has_reply = self.said(start) or calls_of(self.messages[start:])
            if isinstance(fields[key], str) or not has_reply or shapes.describes_itself(fields[key]):
                self._add_again(fields[key], start, asked)
                read.add(key)
        self.add_calls({key: value for key, value in fields.items() if key not in read})
        if len(self.messages) == start and not history and not self.paused and self.stop == "stop":
            raise Unreadable.of(fields)

    def _add_message(self, speaker: Speaker, fields: Mapping[str, Any]) -> None:
        start, extra = len(self.messages), {**(fields.get("additional_kwargs") or {}), **fields}
        if speaker == "assistant" and extra.get("audio"):
            raise Unreadable("The reply is audio, which cannot be judged.")
        key = next((k for k in ("content", "text", *TEXT_KEYS) if fields.get(k) is not None), "content")
        body, blocks = fields.get(key), fields.get("parts")
        if speaker == "tool" and not blocks and not _are_results(body):
            content = Content(speaker)
            content.add_result(fields)
            self._take(content)
            self.unread += [e for e in fields.items() if e[0] not in (key, *parts.NAME_FIELDS)]
            return
        # The parts of the AI SDK are the whole message, and its content repeats their text.
        self._take(Content("user" if speaker == "tool" else speaker, blocks or body))
        if blocks and body:
            self._take(Content(speaker, body), start)
        for listed in parts.listed_calls(fields) + parts.listed_calls(fields.get("additional_kwargs") or {}):
            content = Content(speaker)
            for call in listed:
                content.add_call(call)
            self._take(content, start, beside=True)
        self._add_results(fields, start)
        if refusal := extra.get("refusal"):
            self._take(Content(speaker, as_text(refusal)), start)
            self.stop = "filtered" if self.stop == "filtered" else "refusal"
        if isinstance(thought := first_of(extra, "reasoning_content", "reasoning", "thinking"), str):
            self._thoughts.append(thought)
        if len(self.messages) == start and not blocks:
            self.messages.append(Message(role=speaker, content=""))
        self.unread += [each for each in fields.items() if each[0] != key and each[0] not in _READ]
        self.unread += [(name, fields.get(name)) for name in (*_HISTORIES, "intermediate_steps")]

    def _add_results(self, fields: Mapping[str, Any], start: int) -> None:
        if fields.get("toolResults"):
            content = Content("assistant")
            for result in fields["toolResults"]:
                content.add_result(result)
            self._take(content, start)

    def _add_task(self, task: Mapping[str, Any], asked: Sequence[Message]) -> None:
        status = fields_of(task["status"])
        self.add(task.get("history") or [], asked)
        artifacts = [{"parts": fields_of(artifact).get("parts")} for artifact in task.get("artifacts") or []]
        for message in filter(None, [*artifacts, status.get("message")]):
            self._add_again(message, self._since_user())
        self.unread += [each for each in task.items() if each[0] not in ("history", "artifacts", "status")]
        if str(status["state"]).lower().endswith(("failed", "canceled", "cancelled", "working", "submitted")):
            raise ModelError(f"The task did not finish: its state is {excerpt(str(status['state']))}.")

    def _add_run(self, result: Any) -> None:
        start = len(self.messages)
        self.add(result.new_messages())
        if hasattr(output := getattr(result, "output", None), "approvals"):  # It waits for a person.
            self.paused = True
        elif output is not None:
            self._add_again(as_text(output), start)

    def _add_again(self, value: Any, start: int, asked: Sequence[Message] = ()) -> None:
        """Adds another view of the turn that began at `start`, less what is known of it already."""
        before = len(self.messages)
        self.add(value, asked)
        self.messages[before:] = news(self.messages[before:], self.messages[start:before])

    def _take(self, content: Content, start: int | None = None, *, beside: bool = False) -> None:
        """Adds what is new since `start`. Calls listed `beside` a message's text join that message."""
        new = content.messages if start is None else news(content.messages, self.messages[start:])
        if (
            beside
            and new
            and len(self.messages) > (start or 0)
            and self.messages[-1]["role"] == new[0]["role"]
        ):
            self.messages[-1].setdefault("tool_calls", []).extend(new.pop(0).get("tool_calls", []))
        self._thoughts += content.thoughts
        self.unread += content.unread
        for message in new:
            if message["role"] == "tool":
                self._settle(message, denied=message in content.denied)
            self.messages.append(message)
        for call in calls_of(self.messages) if content.awaited else ():
            if call["id"] in content.awaited:
                call["ran"] = False
                self._awaited.add(call["id"])

    def _settle(self, result: Message, *, denied: bool) -> None:
        """Marks a call by its result: one that was denied did not run, and one that was approved did."""
        id = result.get("tool_call_id", "")
        if not denied and id not in self._awaited:
            return
        call = next((call for call in reversed(calls_of(self.messages)) if call["id"] == id), None)
        if call is None:
            call = tool_call(id, result.get("name", ""), {})
            self.messages.append(Message(role="assistant", content="", tool_calls=[call]))
        call.pop("ran", None)
        if denied:
            call["ran"] = False

    def _since_user(self) -> int:
        latest = (n for n in range(len(self.messages), 0, -1) if self.messages[n - 1]["role"] == "user")
        return next(latest, 0)


def _are_results(content: Any) -> bool:
    """The AI SDK and OpenTelemetry put the results of several calls in one message."""
    return isinstance(content, list) and any(
        isinstance(each, Mapping) and parts.kind_of(each).startswith(("tool-", "tool_")) for each in content
    )


def _question(value: Any) -> str:
    """What an interrupt shows. Data of an unknown form is shown whole, as JSON."""
    if isinstance(value, Mapping):
        requests = value.get("action_requests") or ([value] if value.get("type") == "tool_approval" else [])
        if requests:  # They come from LangChain's HumanInTheLoopMiddleware.
            return "\n\n".join(as_text(request.get("description") or request) for request in requests)
    return as_text(value)
