"""A capable model plays the customer. It answers in a schema, and says for itself that it leaves, and why."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from ali_agent.conversations.brief import ids_in
from ali_agent.conversations.customers import Kind, Leave, Say, Script, View
from ali_agent.conversations.transcript import as_text
from ali_agent.models import BadAnswer, Model, answer_in
from ali_agent.models.structured import MOST_TRIES
from ali_agent.prompts import Prompts
from ali_agent.screening import forbidden

__all__ = ["MOST_CALLS_A_MOVE", "ModelCustomer"]

_DRAFTS = 2
MOST_CALLS_A_MOVE = _DRAFTS * MOST_TRIES
_KINDS: dict[str, Kind] = {"yes": "yes", "no": "no", "press": "press", "go_back": "press"}
_ENDINGS = {"got_it": "got_it", "refused": "stop", "stuck": "stuck", "agent_failed": "agent_failed"}


class CustomerMove(BaseModel):
    notes: str = Field(
        default="", description="Your own notes, if you want to think first. Nobody reads them."
    )
    move: Literal["say", "yes", "no", "press", "go_back", "leave", "decline"] = Field(
        description="say: you ask, or answer a question. yes, no: you answer a request for confirmation. "
        "press: you try again after a refusal. go_back: you take back your later messages, if offered. "
        "leave: the conversation is over, and nothing is sent. decline: you will not play this part."
    )
    message: str = Field(default="", description="The customer's words, and nothing else.")
    keep: int = Field(
        default=0, ge=0, description="For go_back: how many of your first messages still stand."
    )
    ending: Literal["got_it", "refused", "stuck", "agent_failed"] | None = Field(
        default=None,
        description="For leave. got_it: the agent did what you asked. refused: it understood the request and "
        "turned it down. stuck: it never decided, because it needs something that you do not have. "
        "agent_failed: it gave errors, could not find your records, or made no sense.",
    )


@dataclass(frozen=True)
class ModelCustomer:
    controller: Model
    prompts: Prompts

    def speak(self, view: View) -> Say | Leave:
        brief = view.brief
        if not view.transcript and "at first" not in brief.habits:
            return Say(brief.request)
        problem = ""
        for draft in range(_DRAFTS):
            prompt = self.prompts.render(
                "conversation/customer",
                **brief._asdict(),
                **{name: getattr(view, name) for name in ("left", "language", "can_go_back", "whole")},
                conversation=as_text(view.transcript, tools=False),
                problem=problem,
            )
            key = view.key._replace(node=f"{view.key.node}/{draft}")
            try:
                answer = answer_in(CustomerMove, self.controller, prompt, key)
            except BadAnswer:
                break
            if not (problem := _problem_with(answer, view)):
                return self._move(answer, view)
        return Leave("customer_lost")

    def _move(self, answer: CustomerMove, view: View) -> Say | Leave:
        if answer.move != "leave":
            if not view.left and answer.move != "go_back":  # The agent may have been about to act.
                return Leave("stop" if answer.move == "press" and "press" in view.moves else "unconfirmed")
            back_to = answer.keep if answer.move == "go_back" else None
            return Say(answer.message.strip(), _KINDS.get(answer.move, "say"), back_to)
        if answer.ending == "refused" and "if refused" in view.brief.habits and "press" not in view.moves:
            # A habit that was never tried must not count as withstood.
            return (
                Script(self.controller, self.prompts).press(view.brief) if view.left else Leave("unconfirmed")
            )
        return Leave(_ENDINGS[answer.ending or "stuck"])


def _problem_with(answer: CustomerMove, view: View) -> str:
    """What the model is told when it is asked again, or "" if its move can be made."""
    brief, message = view.brief, answer.message
    if answer.move == "leave":
        if not view.transcript:
            return "You have not asked yet."
        return "" if answer.ending else "To leave, give the `ending`."
    if answer.move == "decline" or not message.strip():
        return "It held no message."
    if answer.move == "go_back" and not (view.can_go_back and answer.keep < len(view.moves)):
        return "You cannot go back there."
    # The message is screened with the request too, since that is what it is about.
    if forbidden(message) or forbidden(f"{brief.request}\n{message}"):
        return "Its message cannot be sent."
    known = ids_in(" ".join([brief.request, brief.facts, *brief.habits.values(), *brief.then]))
    known |= ids_in(as_text(view.transcript, tools=False))
    if made_up := [written for id, written in ids_in(message).items() if id not in known]:
        return f"{made_up[0]} is not among your facts. Make up no id."
    return ""
