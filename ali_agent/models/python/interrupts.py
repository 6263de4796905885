"""Turns a customer's next message into the values that a paused LangGraph app waits for."""

import json
import sys
from collections.abc import Callable, Mapping
from typing import Any

from ali_agent.errors import ModelError
from ali_agent.models.python.approvals import decision_in, rejection
from ali_agent.models.types import Request

HOW_TO_RESUME = "Say what to resume its interrupt with: ali_agent.Configured(graph, resume=function)."


class NotAYes(str):
    """Words that do not agree. They are false, so `if interrupt("Sure?"):` does not take them for a yes."""

    was_tested = False

    def __bool__(self) -> bool:
        # An app may pass the words on as a message, and LangChain would drop content that is false.
        if sys._getframe(1).f_globals.get("__name__", "").startswith(("langchain", "langgraph.")):
            return len(self) > 0
        self.was_tested = True
        return False


class Resumption:
    """The answers to one pause. `interrupts` have an `id`, a `value` and perhaps a `response_schema`."""

    def __init__(
        self,
        interrupts: list[Mapping[str, Any]],
        request: Request,
        resume: Callable[[Any, str, bool], Any] | None,
        *,
        remote: bool,
    ) -> None:
        self._request, self._resume, self._remote = request, resume, remote
        self._text, self._decision = request.messages[-1]["content"], decision_in(request)
        self.is_free_form = False  # We could only send the customer's words, whatever the app expects.
        self._rejected: set[str] = set()  # The tools whose review ended in a no.
        self._declined = False  # A question of the app's own was answered with a no.
        self.values = {each["id"]: self._answer(each) for each in interrupts}

    def rejects(self, tool: str) -> bool:
        """Whether the answers turned down a call that was waiting."""
        return tool in self._rejected or self._declined or self._was_tested()

    def refuse_if_unheard(self) -> None:
        """With no call waiting, `if words:` may only ask whether there are any, and so have dropped them."""
        if self._decision is None and self._was_tested():
            raise ModelError(f"It took words that were neither a yes nor a no for a no. {HOW_TO_RESUME}")

    def _was_tested(self) -> bool:
        return any(isinstance(value, NotAYes) and value.was_tested for value in self.values.values())

    def misread(self) -> None:
        """The app raised an error on getting the words, so a tool that was waiting for them did not go on."""
        self._declined |= self.is_free_form

    def _answer(self, interrupt: Mapping[str, Any]) -> Any:
        question, agreed = interrupt["value"], self._decision is True
        fields = question if isinstance(question, Mapping) else {}
        schema = interrupt.get("response_schema") or {}
        # The first two are the forms of LangChain's HumanInTheLoopMiddleware.
        if "action_requests" in fields:
            allowed = {c["action_name"]: c["allowed_decisions"] for c in fields.get("review_configs", [])}
            names = [action["name"] for action in fields["action_requests"]]
            return {"decisions": [self._review(name, json.dumps(allowed.get(name, ""))) for name in names]}
        if fields.get("type") == "tool_approval":
            return self._review(fields["name"], json.dumps(schema or ""))
        if self._resume:
            value = self._resume(question, self._text, agreed)
            self._declined |= not agreed and value != self._resume(question, self._text, True)
            return value
        if schema.get("type") == "boolean":
            self._declined |= not agreed
            return agreed
        if schema.get("type", "string") != "string" or (self._remote and not agreed):
            raise ModelError(f"It has paused, and might misread the customer's words. {HOW_TO_RESUME}")
        self.is_free_form = True
        self._declined |= self._decision is False
        return self._text if agreed else NotAYes(self._text)

    def _review(self, tool: str, allowed: str) -> dict[str, str]:
        """`allowed` is JSON that names the decisions which the app takes, or names none if it takes all."""
        kinds = [kind for kind in ("approve", "reject", "respond", "edit") if f'"{kind}"' in allowed]
        if self._decision and (not kinds or "approve" in kinds):
            return {"type": "approve"}
        self._rejected.add(tool)
        if "respond" in kinds and "reject" not in kinds:  # The person answers in the tool's place.
            return {"type": "respond", "message": self._text}
        if kinds and "reject" not in kinds:
            raise ModelError(f"The customer did not approve {tool}, and its review allows no other answer.")
        return {"type": "reject", "message": rejection(self._request)}
