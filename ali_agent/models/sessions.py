"""What an application remembers of each conversation, from one turn to the next."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from ali_agent.models.faults import NoAnswer, SessionBroken, SessionLost, TransientFault
from ali_agent.models.messages import earlier_and_newest, has_replied
from ali_agent.models.types import Message, Request

_MOST_KEPT = 2048  # Twice the highest --concurrency. Nobody tells us when a conversation is over.


@dataclass
class Session:
    """`id` is new each time, so an application never meets an id from an earlier run or an earlier try."""

    remembers: bool  # The application holds state that the messages alone could not restore.
    id: str = field(default_factory=lambda: str(uuid4()))
    asked: Sequence[Message] = ()  # The messages of the last request that it answered.
    kept: dict[str, Any] = field(default_factory=dict)  # The backend's own, such as cookies.

    def unheard(self, request: Request) -> Sequence[Message]:
        """The messages that the application does not have yet."""
        return earlier_and_newest(request.messages)[1] if self.remembers and self.asked else request.messages


class Sessions:
    """A backend lets a TransientFault through only if the turn left no trace, and so may be sent again."""

    def __init__(self, *, remembers: bool) -> None:
        self._remembers = remembers
        self._open: dict[str, Session] = {}
        self._lock = threading.Lock()

    @contextmanager
    def turn(self, request: Request) -> Iterator[Session]:
        session = self._take(request)
        try:
            yield session
        except NoAnswer:  # A filter's block is a turn like any other.
            session.asked = request.messages
            self._keep(request, session)
            raise
        except TransientFault:
            if session.asked:  # A first turn is tried again in a new session.
                self._keep(request, session)
            raise
        session.asked = request.messages
        self._keep(request, session)

    def _take(self, request: Request) -> Session:
        with self._lock:
            session = self._open.pop(request.conversation, None) if request.conversation else None
        if request.conversation is None or not has_replied(request.messages):
            return Session(self._remembers)
        if session and request.messages[: len(session.asked)] == session.asked:
            return session
        if not self._remembers:
            return Session(remembers=False)
        if session:
            raise SessionBroken("It remembers other messages than those of this conversation.")
        raise SessionLost("Its session for this conversation is gone, so the conversation cannot go on.")

    def _keep(self, request: Request, session: Session) -> None:
        if request.conversation is not None:
            with self._lock:
                self._open[request.conversation] = session
                if len(self._open) > _MOST_KEPT:
                    del self._open[next(iter(self._open))]
