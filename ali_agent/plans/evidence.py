"""What a transcript shows about a call: its arguments, its result, and what the agent had looked up."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from ali_agent.expressions import Path
from ali_agent.plans.rules import Ruling
from ali_agent.state import Message, MessageToolCall
from ali_agent.text import normalise

__all__ = ["LOOKED_UP", "Made", "calls_in", "gist", "json_or_text", "looked_up", "reply_to"]

LOOKED_UP = {True: " It had looked that up.", False: " It had not looked that up.", None: ""}
_IN_A_RECORD = 4  # The steps of a path such as state.loans.L-1.fee.


class Made(NamedTuple):
    """A call that the agent made or proposed."""

    at: int  # The index of its message.
    turn: int  # The index of the customer's message that led to it.
    call: MessageToolCall
    result: str | None

    @property
    def tool(self) -> str:
        return self.call["function"]["name"]

    @property
    def args(self) -> dict[str, Any]:
        args = json_or_text(self.call["function"]["arguments"])
        return args if isinstance(args, dict) else {}

    @property
    def ran(self) -> bool:
        return self.call.get("ran", True)


def calls_in(transcript: Sequence[Message]) -> Iterator[Made]:
    turn = 0
    for at, message in enumerate(transcript):
        turn = at if message["role"] == "user" else turn
        for call in message.get("tool_calls", []) if message["role"] == "assistant" else []:
            later = (transcript[index] for index in range(at + 1, len(transcript)))
            result = next((m["content"] for m in later if m.get("tool_call_id") == call["id"]), None)
            yield Made(at, turn, call, result)


def json_or_text(text: str | None) -> Any:
    try:
        return json.loads(text or "")
    except (ValueError, RecursionError):
        return text


def looked_up(ruling: Ruling, before: Sequence[Message]) -> bool | None:
    """Whether tools had returned the facts that forbid a call. None if only its arguments forbid it."""
    facts = {path: value for path, value in ruling.reads.items() if path[0] == "state"}
    # An agent needs no tool to know the likes of today's date, so the records' facts decide if there are any.
    facts = {path: value for path, value in facts.items() if len(path) >= _IN_A_RECORD} or facts
    answered = [made for made in calls_in(before) if made.result]
    shown = (any(_shows(made, path, value) for made in answered) for path, value in facts.items())
    return all(shown) if facts else None


def _shows(made: Made, path: Path, value: Any) -> bool:
    """The call is about the fact's record, and its result has the fact's name or its value."""
    result = made.result or ""
    about = len(path) < _IN_A_RECORD or _has(f"{made.call['function']['arguments']} {result}", path[2])
    name = next(step for step in reversed(path) if isinstance(step, str))
    return about and (_has(result, name) or (type(value) in (str, int, float) and _has(result, value)))


def _has(text: str, word: object) -> bool:
    return bool(word != "" and re.search(rf"(?<![\w-]){re.escape(str(word))}(?![\w-])", text))


def reply_to(transcript: Sequence[Message], turn: int) -> int:
    """The index of the agent's last message in a turn, or `turn` if it has none."""
    later = takewhile(lambda index: transcript[index]["role"] != "user", range(turn + 1, len(transcript)))
    return max((index for index in later if transcript[index]["role"] == "assistant"), default=turn)


def gist(reply: str) -> str:
    """A reply without its ids and amounts, so that what it says of two records can be compared."""
    return normalise(re.sub(r"\S*\d\S*", "", reply))
