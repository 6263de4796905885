"""Works out what a LangGraph app said and did in one turn, from the states that it passes through."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langgraph.errors import GraphRecursionError

from ali_agent.models.messages import first_of
from ali_agent.models.parts import fields_of
from ali_agent.models.python.interrupts import REJECTED
from ali_agent.models.reading import REPLY_KEYS, TEXT_KEYS, Turn
from ali_agent.models.shapes import since_asked
from ali_agent.models.types import Message, Reply
from ali_agent.state import MessageToolCall

MOST_TOOL_ROUNDS = 25
_MOST_STEPS = 500  # For a loop that calls no tools.
_OUTPUT_KEYS = [key for key in TEXT_KEYS if key != "message"]  # In a state, `message` is the input.


class GraphTurn:
    """A message's key is its id, or else its position. `old_keys` are those from before this turn."""

    def __init__(self, asked: Sequence[Message], old_keys: set[Any], waiting: list[MessageToolCall]) -> None:
        self.keys = set(old_keys)
        self.paused = False
        self.interrupts: dict[str, Any] = {}
        self.waiting = waiting  # The calls that wait for the user's answer.
        self._asked, self._old_keys = asked, old_keys
        self._first_state: Any = None
        self._state: Any = None
        self._new: dict[Any, Any] = {}

    def follow(self, states: Iterator[Any]) -> Reply:
        try:
            looped = any(
                self._see(fields_of(state)) or step > _MOST_STEPS for step, state in enumerate(states)
            )
        except GraphRecursionError:
            looped = True
        turn = Turn()
        turn.add(list(self._new.values()))
        turn.messages[:0] = self._waited(turn.messages)
        if looped:
            turn.stop = "tool_loop"
        if self.paused or looped:
            turn.pause(list(self.interrupts.values()))
        else:
            self._add_output(turn)
        reply = turn.reply(self._asked)
        answered = {message.get("tool_call_id") for message in reply.messages}
        calls = [call for message in reply.messages for call in message.get("tool_calls", [])]
        self.waiting = [call for call in calls if "ran" in call and call["id"] not in answered]
        return reply

    def _see(self, state: Any) -> bool:
        """Takes in one state, and says whether the app has now called its tools too often."""
        if isinstance(state, Mapping) and "__interrupt__" in state:
            self.paused = True
            self.interrupts |= {each.id: each for each in state["__interrupt__"]}
            if len(state) == 1:
                return False
        self._first_state, self._state = self._first_state or state, state
        messages = list(state.get("messages") or []) if isinstance(state, Mapping) else []
        keyed = [(_field(message, "id") or position, message) for position, message in enumerate(messages)]
        self.keys |= {key for key, _ in keyed}
        if not self._old_keys:
            keyed = keyed[len(messages) - len(since_asked(messages, self._asked)) :]
        present = {key: message for key, message in keyed if key not in self._old_keys}
        # Text that a later step removes never reaches the user, but a tool that ran has had its effect.
        results = {_field(message, "tool_call_id") for message in self._new.values()} - {None}
        self._new = {
            key: message
            for key, message in (self._new | present).items()
            if key in present or (isinstance(key, str) and results & _call_ids(message))
        }
        return sum(bool(_field(message, "tool_calls")) for message in self._new.values()) > MOST_TOOL_ROUNDS

    def _waited(self, new: list[Message]) -> list[Message]:
        """The calls that the last turn held back, once more, marked with whether they have now run."""
        results = {message.get("tool_call_id"): message["content"] for message in new}
        calls = [call.copy() for call in self.waiting if call["id"] in results or self.paused]
        for call in calls:
            if REJECTED not in results.get(call["id"], REJECTED):
                del call["ran"]
        return [Message(role="assistant", content="", tool_calls=calls)] if calls else []

    def _add_output(self, turn: Turn) -> None:
        """The answer that an app gives in place of an assistant's message, or besides one."""
        state = self._state
        if said := turn.said():
            for key in REPLY_KEYS:
                text = state.get(key) if isinstance(state, Mapping) else None
                if isinstance(text, str) and text not in said and text != self._first_state.get(key):
                    turn.add(text)
        elif (output := first_of(state, *_OUTPUT_KEYS) if isinstance(state, Mapping) else state) is not None:
            turn.add(output, self._asked)
        elif turn.messages and turn.messages[-1]["role"] == "tool":  # The tool answers the user directly.
            turn.add(turn.messages[-1]["content"])


def _call_ids(message: Any) -> set[Any]:
    return {
        _field(message, "tool_call_id"),
        *(call.get("id") for call in _field(message, "tool_calls") or []),
    }


def _field(message: Any, name: str) -> Any:
    return message.get(name) if isinstance(message, Mapping) else getattr(message, name, None)
