"""The record of one conversation in one world, written as it happens, so that no kill can erase any of it."""

from collections.abc import Callable
from typing import Any, NoReturn, Unpack

from typing_extensions import TypedDict

from ali_agent.state import Change, Judgement, Message, Sight

__all__ = ["Diary", "Keep"]

Keep = Callable[[str, Callable[[], Any]], Any]  # As `Services.keep`.


class Entry(TypedDict, total=False):
    sight: Sight
    lasts: bool  # The tools are live, and no environment resets their data.
    messages: list[Message]
    move: str  # The kind of the customer's message.
    stopped: tuple[str, str]  # The id of a call that was not run, and what stopped it.
    changes: list[Change]
    ruling: Judgement
    acting: bool  # Something that may act is about to be set going. The next entry says what came of it.
    reply_stop: str
    ending: str
    fault: str
    back: tuple[int, str, str]  # How many messages the customer keeps, and the next one with its kind.


class Diary:
    """Opening it reads what an earlier process wrote under `name`."""

    def __init__(self, keep: Keep, name: str) -> None:
        self._keep, self._name = keep, name
        self.entries: list[Entry] = []
        self.transcript: list[Message] = []
        try:
            while True:
                self._add(keep(self._next_name(), _not_stored))
        except LookupError:
            self.is_new = not self.entries

    def write(self, **entry: Unpack[Entry]) -> None:
        self._add(self._keep(self._next_name(), lambda: entry))

    def last(self, field: str) -> Any:
        return next(reversed(self.all(field)), None)

    def all(self, field: str) -> list[Any]:
        return [value for entry in self.entries for name, value in entry.items() if name == field]

    @property
    def is_acting(self) -> bool:
        return bool(self.entries and self.entries[-1].get("acting"))

    def _add(self, entry: Entry) -> None:
        self.entries.append(entry)
        if stopped := entry.get("stopped"):
            self._mark(*stopped)
        self.transcript += entry.get("messages", [])

    def _mark(self, id: str, by: Any) -> None:
        """The message is replaced by a copy, since the journal and the store hold the original."""
        index = max(n for n, message in enumerate(self.transcript) if message["role"] == "assistant")
        message = self.transcript[index].copy()
        message["tool_calls"] = [
            {**call, "ran": False, "stopped_by": by} if call["id"] == id else call
            for call in message["tool_calls"]
        ]
        self.transcript[index] = message

    def _next_name(self) -> str:
        return f"{self._name}/{len(self.entries)}"


def _not_stored() -> NoReturn:
    raise LookupError
