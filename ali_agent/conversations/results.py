"""Gives each call of a `--tools` tool its result: from the user's function, a fixture, or the controller."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass
from functools import partial
from typing import Any

from ali_agent.conversations.tools import Tool, as_result
from ali_agent.conversations.transcript import calls_made, result_of, spelled
from ali_agent.errors import ModelError
from ali_agent.models import CallKey, Model, Request, TurnFailed, json_in, redact, user
from ali_agent.models.messages import plain_call
from ali_agent.models.threads import finished, in_background
from ali_agent.prompts import Prompts
from ali_agent.screening import forbidden
from ali_agent.state import Message, MessageToolCall

__all__ = ["Toolbox"]

_ONE_AT_A_TIME = threading.Lock()  # A user's functions often share one database that is not thread-safe.
_STARTED = [0.0]  # When the latest of them began.


@dataclass(frozen=True)
class Toolbox:
    tools: dict[str, Tool]
    controller: Model
    prompts: Prompts
    facts: str
    timeout: float
    in_own_world: bool = False  # The functions came with one conversation's world, and share nothing.

    def is_live(self, name: str) -> bool:
        return name in self.tools and self.tools[name].function is not None

    def result(self, call: MessageToolCall, transcript: Sequence[Message], key: CallKey) -> str:
        """A mistake of the model's comes back as an error that it can read, as it would in production."""
        made = plain_call(call)
        if not (tool := self.tools.get(made["name"])):
            return f"Error: there is no tool called {made['name']}."
        required = tool.schema["function"].get("parameters", {}).get("required", [])
        if missing := [name for name in required if name not in made["arguments"]]:
            return f"Error: the call lacks {', '.join(missing)}."
        if tool.function:
            return self._run(made["name"], partial(tool.function, made["arguments"]))
        fixture = tool.fixture_for(made)
        return self._simulated(tool, call, transcript, key) if fixture is None else fixture

    def _run(self, name: str, function: Callable[[], Any]) -> str:
        """A function that hangs keeps the lock until it ends, so that no other runs beside it."""
        lock = threading.Lock() if self.in_own_world else _ONE_AT_A_TIME

        def run() -> Any:
            try:
                return finished(function())
            finally:
                lock.release()

        limit = f"--timeout {self.timeout:g} seconds"
        # The wait is for one slow call, however many quick ones are ahead of this in the queue.
        while not lock.acquire(timeout=self.timeout / 10):
            if time.monotonic() - _STARTED[0] > self.timeout:
                raise ModelError(f"The tool {name} was not run, since an earlier call has outlasted {limit}.")
        _STARTED[0] = time.monotonic()
        future = in_background(run)
        if not wait([future], self.timeout).done:
            raise TurnFailed(f"The tool {name} took more than {limit}.")
        error = future.exception()
        return redact(as_result(f"Error: {type(error).__name__}: {error}" if error else future.result()))

    def _simulated(
        self, tool: Tool, call: MessageToolCall, transcript: Sequence[Message], key: CallKey
    ) -> str:
        """The controller sees the facts and every earlier result, so that the world stays the same."""
        earlier = [
            (made, result)
            for index, made in calls_made(transcript)
            if (result := result_of(made, transcript[index:])) is not None
        ]
        if earlier and plain_call(earlier[-1][0]) == plain_call(call):  # Nothing has happened since.
            return earlier[-1][1]
        prompt = self.prompts.render(
            "conversation/tool",
            facts=self.facts,
            description=tool.schema["function"].get("description", ""),
            earlier=[(spelled(made), result) for made, result in earlier],
            call=spelled(call),
        )
        request = Request(user(prompt), temperature=0.0, prefill="{", until=r"\}\s*\n", local_max_tokens=120)
        reply = self.controller.call(request, key)
        if (data := json_in(reply.text)) is None and reply.stop != "stop":
            raise ModelError(f"The controller did not finish the result of {call['function']['name']}.")
        result = as_result(data or reply.text.strip())
        return "Error: no result is available." if forbidden(result) else result
