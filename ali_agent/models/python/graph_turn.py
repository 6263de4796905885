"""Works out what a LangGraph app said and did in one turn, from the states that it passes through."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from langgraph.errors import GraphRecursionError

from ali_agent.hooks.watch import Call
from ali_agent.models.messages import first_of
from ali_agent.models.parts import Unreadable
from ali_agent.models.python.code import MOST_TOOL_ROUNDS
from ali_agent.models.python.plain import WHAT_TO_RETURN
from ali_agent.models.reading import REPLY_KEYS, TEXT_KEYS, Turn
from ali_agent.models.shapes import since_asked
from ali_agent.models.types import Message, Reply

_MOST_STEPS = 500  # For a loop that calls no tools.
_OUTPUT_KEYS = [key for key in TEXT_KEYS if key != "message"]  # In a state, `message` is the input.


class GraphTurn:
    """A message's key is its id, or else its position. `old_keys` are those from before this turn."""

    def __init__(self, asked: Sequence[Message], old_keys: set[Any]) -> None:
        self.keys = set(old_keys)
        self.paused = self.looped = False
        self.interrupts: dict[str, Mapping[str, Any]] = {}
        self.waiting: list[Call] = []  # The calls that wait for the user's answer.
        self.inside: list[Call] = []  # Those of them that paused within their own tools.
        self._asked, self._old_keys = asked, old_keys
        self._first_state: Any = None
        self._state: Any = None
        self._new: dict[Any, Any] = {}

    def follow(self, states: Iterator[Any]) -> None:
        try:
            self.looped = any(self._see(state) or step > _MOST_STEPS for step, state in enumerate(states))
        except GraphRecursionError:
            self.looped = True

    def reply(self) -> Reply:
        turn = Turn()
        turn.add(list(self._new.values()))
        if self.looped:
            turn.stop = "tool_loop"
        if self.paused or self.looped:
            turn.pause(list(self.interrupts.values()))
        else:
            self._add_output(turn)
        if not turn.messages and not turn.questions and not self.looped:
            if self.paused:  # A breakpoint has no words.
                return Reply("")
            raise Unreadable(f"The graph gave no new message. {WHAT_TO_RETURN}")
        return turn.reply(self._asked)

    def _see(self, state: Any) -> bool:
        """Takes in one state, and says whether the app has now called its tools too often."""
        if isinstance(state, Mapping) and "__interrupt__" in state:
            self.paused = True
            self.interrupts |= {each["id"]: each for each in map(_as_fields, state["__interrupt__"])}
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


def _as_fields(interrupt: Any) -> dict[str, Any]:
    return {name: _field(interrupt, name) for name in ("id", "value", "response_schema")}


def _call_ids(message: Any) -> set[Any]:
    return {
        _field(message, "tool_call_id"),
        *(call.get("id") for call in _field(message, "tool_calls") or []),
    }


def _field(message: Any, name: str) -> Any:
    return message.get(name) if isinstance(message, Mapping) else getattr(message, name, None)
