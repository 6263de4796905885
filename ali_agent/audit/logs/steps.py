"""Joins the steps of traces into conversations, for every format that records calls of models and tools.

A trace is one turn: what the customer said, and all that the agent did about it. Traces that name the same
session are one conversation.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from ali_agent.audit.logs.entries import UNREADABLE, Logged, at, is_message, with_written_calls
from ali_agent.models import read_messages
from ali_agent.models.messages import first_of, tool_call
from ali_agent.models.pairing import news, paired
from ali_agent.models.parts import as_text, calls_of, same_call
from ali_agent.models.reading import Turn
from ali_agent.models.shapes import as_fields
from ali_agent.models.unread import refuse_unread_calls
from ali_agent.state import Message, MessageToolCall

_ASKED = ("messages", "contents", "new_message", "input", "prompt", "message", "question", "query", "args")


class Step(NamedTuple):
    place: str
    trace: str
    id: str
    parent: str | None
    kind: Literal["model", "tool", "other"]
    name: str
    start: float
    input: Any
    output: Any
    session: str | None = None
    error: str = ""


def joined(steps: Iterable[Step], tools: Collection[str]) -> Iterator[Logged]:
    traces: dict[str, dict[str, Step]] = defaultdict(dict)
    for step in sorted(steps, key=lambda step: (step.start, step.parent is not None)):
        traces[step.trace][step.id] = step
    sessions: dict[str, list[list[Step]]] = defaultdict(list)
    for id, trace in traces.items():
        sessions[next((step.session for step in trace.values() if step.session), id)].append(
            [*trace.values()]
        )
    for id, session in sessions.items():
        transcript: list[Message] = []
        gap = ""
        for steps in session:
            with at(f"{steps[0].place} (trace {steps[0].trace})"):
                turn = _Turn(transcript, steps, tools)
            transcript, gap = transcript + turn.messages, gap or _gap(steps) or turn.gap
        if transcript:  # A service also traces its health checks.
            yield Logged(id, transcript, gap)


def _gap(steps: Sequence[Step]) -> str:
    ids, models = {step.id for step in steps}, [step for step in steps if step.kind == "model"]
    if all(step.kind == "other" for step in steps):
        return "Its trace shows no call of a model or a tool. Export the trace with all its steps."
    # The first step may have a parent in the service that called the agent.
    if len({step.parent for step in steps if step.parent not in ids}) > 1:
        return "Steps are missing from its trace. Export the trace with all its steps."
    # Two libraries may each record the same call, one inside the other.
    heard = [step for step in models if step.output or step.error]
    inner, outer = {step.parent for step in heard}, {step.id for step in heard}
    if any(step.id not in inner | outer and step.parent not in outer for step in models):
        return "Its trace lacks a model's reply. Turn on the recording of message content."
    return ""


class _Turn:
    """The messages of one trace. Each step repeats much of what came before, and only its news is kept."""

    def __init__(self, earlier: list[Message], steps: Sequence[Step], tools: Collection[str]) -> None:
        self._earlier, self.gap = calls_of(earlier), ""
        self._opening = _opening(steps, whole=not earlier)
        self._acts: list[Message] = []
        self._ran: list[MessageToolCall] = []
        self._unread: list[tuple[str, Any]] = []
        # A model's step that holds others sums them up, out of order.
        wrappers = {step.parent for step in steps if step.kind == "model" and step.output}
        for step in steps:
            awaited = (call["function"]["name"] for call in self._waiting())
            if step.kind == "model" and step.id not in wrappers:
                self._take_history(step.input)
                self._take_reply(step.output)
            elif step.kind == "tool" or step.name in tools or step.name in awaited:
                self._take_result(step)
            else:
                self._unread.append((f"{step.name}.output", step.output))
        if steps[0].kind == "other" and (self._acts or self._opening):
            self._take_answer(steps[0].output)
        self.messages = paired([*self._opening, *self._acts], earlier)
        refuse_unread_calls(self._unread, self._earlier + calls_of(self.messages))

    def _take_history(self, given: Any) -> None:
        """A model's input has the results of earlier calls, and may have calls that no step records."""
        history = _messages_in(given, self._acts)
        if not history:
            self._unread.append(("input", given))
        known = [*self._earlier, *calls_of(self._opening), *calls_of(self._acts)]
        results = {m["tool_call_id"]: m["content"] for m in history if m["role"] == "tool"}
        for call in calls_of(history):
            own = next((each for each in known if same_call(call, each)), None)
            if own is None:
                self._acts.append(Message(role="assistant", content="", tool_calls=[call]))
            else:
                known.remove(own)
            if call["id"] in results and any(each is (own or call) for each in self._waiting()):
                self._answer(own or call, results[call["id"]])

    def _take_reply(self, output: Any) -> None:
        turn = Turn()
        try:
            turn.add([] if output is None else output)
        except UNREADABLE as error:
            self.gap = f"A model's reply in its trace was not read. {error}"
            self._unread.append(("output", output))
            return
        self._unread += turn.unread
        # A reply that follows a result is a new one, even if it repeats an earlier call.
        since = max((n for n, message in enumerate(self._acts, 1) if message["role"] == "tool"), default=0)
        for message in news([with_written_calls(each) for each in _own(turn.messages)], self._acts[since:]):
            for number, call in enumerate(message.get("tool_calls", [])):
                # Gemini gives its calls no id, or the name of their tool.
                if call["id"] in ("", *(known["id"] for known in calls_of(self._acts))):
                    call["id"] = f"step_{len(self._earlier)}_{len(self._acts)}_{number}"
            self._acts.append(message)

    def _take_result(self, step: Step) -> None:
        asked = [c for c in calls_of(self._acts) if c["function"]["name"] == step.name and c not in self._ran]
        call = tool_call("", step.name, step.input or {})
        own = next((each for each in asked if same_call(call, each)), asked[0] if asked else None)
        if own is None:
            own = call | {"id": step.id}
            self._acts.append(Message(role="assistant", content="", tool_calls=[own]))
        self._ran.append(own)
        if own in self._waiting():
            output = as_fields(step.output).get("content") if is_message(step.output) else step.output
            self._answer(own, step.error or as_text("" if output is None else output))

    def _take_answer(self, output: Any) -> None:
        """What the customer saw may differ from every model's reply."""
        with suppress(*UNREADABLE):
            said = [m["content"] for m in _own(read_messages([output])) if m["role"] == "assistant"]
            self._acts += news([Message(role="assistant", content=said[-1])], self._acts)

    def _waiting(self) -> list[MessageToolCall]:
        answered = {message.get("tool_call_id") for message in self._acts}
        return [call for call in calls_of(self._acts) if call["id"] not in answered]

    def _answer(self, call: MessageToolCall, content: str) -> None:
        name = call["function"]["name"]
        self._acts.append(Message(role="tool", content=content, tool_call_id=call["id"], name=name))


def _own(messages: list[Message]) -> list[Message]:
    """What follows the last message that is not the agent's, since an output may repeat the history."""
    start = max((n for n, m in enumerate(messages, 1) if m["role"] in ("user", "system")), default=0)
    return messages[start:]


def _opening(steps: Sequence[Step], *, whole: bool) -> list[Message]:
    """What the customer said. In a conversation's first trace, the history that came with it is kept too."""
    inputs = [steps[0].input, *(step.input for step in steps if step.kind == "model")]
    for messages in map(_messages_in, inputs):
        if users := [n for n, message in enumerate(messages, 1) if message["role"] == "user"]:
            return messages[0 if whole else users[-1] - 1 : users[-1]]
    given = next(filter(None, inputs), None) if any(step.kind != "other" for step in steps) else None
    return [Message(role="user", content=as_text(given))] if given else []


def _messages_in(given: Any, before: Sequence[Message] = ()) -> list[Message]:
    """The messages of a step's input, or none if it is in a shape of the application's own."""
    while isinstance(given, Mapping) and not is_message(given):
        given = first_of(given, *_ASKED)
    while isinstance(given, list) and len(given) == 1 and isinstance(given[0], list | str):
        given = tuple(given[0]) if is_message(tuple(given[0])) else given[0]
    if isinstance(given, str):
        return [Message(role="user", content=given)] if given else []
    turn = Turn()
    try:
        for value in given if isinstance(given, list) else [given]:
            if not is_message(value := tuple(value) if isinstance(value, list) else value):
                return []
            if not _lists_a_tool(as_fields(value)):
                turn.add(value)
        return turn.whole(before)
    except UNREADABLE:
        return []


def _lists_a_tool(fields: Mapping[str, Any]) -> bool:
    """Langfuse's LangChain callback adds each tool on offer to the input, as if it were a result."""
    described = fields.get("content") if fields.get("role") == "tool" else None
    return isinstance(described, dict) and not fields.get("tool_call_id")
