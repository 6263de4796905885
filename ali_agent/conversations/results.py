"""Gives each call of a `--tools` tool its result: from the user's function, a fixture, or the controller."""

import inspect
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from ali_agent.conversations.tools import Tool, as_result
from ali_agent.conversations.transcript import calls_made, spelled, tool_call
from ali_agent.errors import ModelError
from ali_agent.models import CallKey, Model, Request, json_in, redact, user
from ali_agent.models.threads import awaited, in_background
from ali_agent.prompts import Prompts
from ali_agent.screening import forbidden
from ali_agent.state import Message, MessageToolCall
from ali_agent.text import digest

__all__ = ["Toolbox"]

_ONE_AT_A_TIME = threading.Lock()  # A user's functions often share one database that is not thread-safe.


@dataclass(frozen=True)
class Toolbox:
    tools: dict[str, Tool]
    controller: Model
    prompts: Prompts
    facts: str
    timeout: float
    keep: Callable[[str, Callable[[], Any]], Any]  # Stores a result, so that a resume runs no function twice.

    def result(self, call: MessageToolCall, transcript: Sequence[Message], key: CallKey) -> str:
        """A mistake of the model's comes back as an error that it can read, as it would in production."""
        made = tool_call(call)
        if not (tool := self.tools.get(made["name"])):
            return f"Error: there is no tool called {made['name']}."
        required = tool.schema["function"].get("parameters", {}).get("required", [])
        if missing := [name for name in required if name not in made["arguments"]]:
            return f"Error: the call lacks {', '.join(missing)}."
        if tool.function:
            run = partial(self._run, made["name"], partial(tool.function, made["arguments"]))
            with _ONE_AT_A_TIME:
                return str(self.keep(f"tool {digest(*key, spelled(call))}", run))
        fixture = tool.fixture_for(made)
        return self._simulated(tool, call, transcript, key) if fixture is None else fixture

    def _run(self, name: str, function: Callable[[], Any]) -> str:
        def finished() -> Any:
            value = function()
            return awaited(value) if inspect.iscoroutine(value) else value

        future = in_background(finished)
        try:
            error = future.exception(self.timeout)
        except TimeoutError:
            raise ModelError(f"The tool {name} took more than --timeout {self.timeout:g} seconds.") from None
        return redact(as_result(f"Error: {type(error).__name__}: {error}" if error else future.result()))

    def _simulated(
        self, tool: Tool, call: MessageToolCall, transcript: Sequence[Message], key: CallKey
    ) -> str:
        """The controller sees the facts and every earlier result, so that the world stays the same."""
        earlier = [
            (made, result)
            for index, made in calls_made(transcript)
            if (result := _result_of(made, transcript[index:])) is not None
        ]
        if earlier and tool_call(earlier[-1][0]) == tool_call(call):  # Nothing has happened since.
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


def _result_of(call: MessageToolCall, later: Sequence[Message]) -> str | None:
    return next((message["content"] for message in later if message.get("tool_call_id") == call["id"]), None)
