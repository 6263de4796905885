"""Counts every call against the budget. A stored run's ledger is also its journal."""

import sys
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ali_agent.errors import RunStopped
from ali_agent.models.types import CallKey, Reply, Request, Role
from ali_agent.settings import Settings
from ali_agent.text import printable

Spent = Sequence[Mapping[str, Any]]  # Each has the fields of `Usage`.


class CallId(NamedTuple):
    """`model` and `request` are hashes: a reply is replayed only to the very same question."""

    role: Role
    model: str
    key: CallKey
    request: str


@dataclass(frozen=True)
class CallRecord:
    """One request and what it used. It has a `reply` or a `fault`. `cost` is None where it is unknown."""

    call: CallId
    reply: Reply | None = None
    fault: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    request: Request | None = None  # What was asked, so that a journal can keep it.


@dataclass
class Usage:
    """`calls` were answered, and `retries` are the requests that failed."""

    calls: int = 0
    retries: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0

    def add(self, tried: CallRecord) -> None:
        self.calls += tried.fault is None
        self.retries += tried.fault is not None
        self.input_tokens += tried.input_tokens
        self.output_tokens += tried.output_tokens
        self.cost = None if self.cost is None or tried.cost is None else self.cost + tried.cost


class Ledger:
    def __init__(self, settings: Settings) -> None:
        self.halted = threading.Event()
        self._settings = settings
        self._usage: dict[str, Usage] = {}
        self._notes: list[str] = []
        self._requests = self._tokens = 0
        self._cost = 0.0
        self.stopped: str | None = None
        self._lock = threading.RLock()

    def recall(self, call: CallId) -> Reply | None:
        """The reply to a call that was already paid for."""
        return None

    def admit(self) -> None:
        """Count a request that is about to leave, or raise RunStopped."""
        settings = self._settings
        with self._lock:
            if self.stopped:
                raise RunStopped(self.stopped)
            for flag, limit, spent in (
                ("--max-calls", settings.max_calls, self._requests),
                ("--max-tokens", settings.max_tokens, self._tokens),
                ("--max-cost", settings.max_cost, self._cost),
            ):
                if limit is not None and spent >= limit:
                    raise RunStopped(f"The budget is spent ({flag} {limit:.10g}). Raise {flag} to go on.")
            self._requests += 1

    def settle(self, tried: CallRecord) -> None:
        with self._lock:
            self._usage.setdefault(tried.call.role, Usage()).add(tried)
            self._tokens += tried.input_tokens + tried.output_tokens
            self._cost += tried.cost or 0

    def charge(self, spent: Spent) -> None:
        """Count against the budget what other runs that share it have used. It stays out of `usage`."""
        with self._lock:
            for usage in spent:
                self._requests += usage["calls"] + usage["retries"]
                self._tokens += usage["input_tokens"] + usage["output_tokens"]
                self._cost += usage["cost"] or 0

    def note(self, text: str) -> bool:
        """Warn, unless this was said before."""
        with self._lock:
            if text in self._notes:
                return False
            self._notes.append(text)
        print(f"Warning: {printable(text)}", file=sys.stderr)
        return True

    def stop(self, reason: str) -> None:
        """Admit no further request. The first reason stands."""
        with self._lock:
            self.stopped = self.stopped or reason
        self.halted.set()

    def usage(self) -> dict[str, dict[str, Any]]:
        with self._lock:
            return {role: dict(vars(usage)) for role, usage in sorted(self._usage.items())}

    def notes(self) -> list[str]:
        with self._lock:
            return list(self._notes)
