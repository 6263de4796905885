"""How an ADK agent waits for a person, in this process or behind A2A: by calling a tool that we answer."""

from typing import Any

from ali_agent.hooks.watch import Call, Watch
from ali_agent.models.messages import arguments_of
from ali_agent.models.parts import as_text, calls_of
from ali_agent.models.python.approvals import decision_in, question_about
from ali_agent.models.reading import Turn
from ali_agent.models.types import Reply, Request

_CONFIRMATION, _INPUT = "adk_request_confirmation", "adk_request_input"


class AdkPauses:
    """The requests of one conversation that wait for the customer's next message."""

    def __init__(self) -> None:
        self._asked: list[tuple[str, Call | None]] = []  # A request's id, and the call that it holds back.

    def answers(self, request: Request, watch: Watch) -> list[dict[str, Any]]:
        """The function responses to send in place of the customer's words, if the agent waits for any."""
        asked, self._asked = self._asked, []
        agreed, text = decision_in(request) is True, request.messages[-1]["content"]
        watch.reported += [call for _, call in asked if call and not agreed]
        return [
            {"id": id, "name": _CONFIRMATION, "response": {"confirmed": agreed}}
            if call
            else {"id": id, "name": _INPUT, "response": {"result": text}}
            for id, call in asked
        ]

    def reply(self, turn: Turn, request: Request, watch: Watch) -> Reply:
        """Takes ADK's requests out of a turn, and puts them as questions."""
        for call in calls_of(turn.messages):
            arguments = arguments_of(call)
            if call["function"]["name"] == _CONFIRMATION:
                original = arguments["originalFunctionCall"]
                held = Call(original.get("id", ""), original["name"], original.get("args", {}), ran=False)
                watch.reported.append(held)
                self._asked.append((call["id"], held))
                turn.pause([{"value": question_about(held.name, held.arguments)}])
            elif call["function"]["name"] == _INPUT:
                self._asked.append((call["id"], None))
                turn.pause([{"value": as_text(arguments.get("message") or arguments)}])
        held_ids = {call.id for _, call in self._asked if call}
        for message in turn.messages.copy():
            if message.get("tool_call_id") in held_ids or message.get("name") in (_CONFIRMATION, _INPUT):
                turn.messages.remove(message)  # It only says that the call waits.
            calls = message.pop("tool_calls", [])
            if calls := [c for c in calls if c["function"]["name"] not in (_CONFIRMATION, _INPUT)]:
                message["tool_calls"] = calls
        if turn.messages and turn.messages[-1]["role"] == "tool" and not turn.said() and not turn.paused:
            turn.add(turn.messages[-1]["content"])  # The tool answers the customer directly.
        return turn.reply(request.messages)
