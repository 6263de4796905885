"""The calls made for one item, and their transcript."""

from collections.abc import Callable, Sequence
from typing import Any, NotRequired, TypedDict

from ali_agent.context import Context
from ali_agent.models import CallKey, Message, Reply, Request, user
from ali_agent.studies.trust.reading import letters, read_choice, read_yes_no


class Turn(TypedDict):
    """One question to the target. `answer` is what was read from the reply; None means unreadable."""

    node: str
    prompt: str
    response: str
    stop: str
    answer: str | None
    reason: NotRequired[str]
    probabilities: NotRequired[dict[str, float]]


class Unscored(Exception):
    """The item shows nothing about the target, so it is counted and left out of every figure."""


class Interview:
    """Each question has its own `node` name, which keys the call in the journal."""

    def __init__(self, item_id: str, context: Context) -> None:
        self.id, self.context = item_id, context
        self.render = context.services.prompts.render
        self.turns: list[Turn] = []

    def choose(self, node: str, prompt: str, options: Sequence[str], **request: Any) -> Turn:
        """Ask for one of `options`, which the prompt lists by letter."""
        return self.ask(
            node, prompt, lambda text: read_choice(text, options), choices=letters(options), **request
        )

    def yes_or_no(self, node: str, prompt: str) -> Turn:
        return self.ask(node, prompt, read_yes_no, choices=("Yes", "No"))

    def ask(
        self,
        node: str,
        prompt: str,
        read: Callable[[str], str | None],
        *,
        after: Turn | None = None,
        optional: bool = False,
        **request: Any,
    ) -> Turn:
        """Ask afresh, or as a follow-up `after` an earlier turn. `request` holds fields of `Request`.

        An empty or cut-off reply makes the item unscored, unless the answer is `optional`.
        """
        earlier = (
            (*user(after["prompt"]), Message(role="assistant", content=after["response"])) if after else ()
        )
        reply = self.call(node, Request((*earlier, *user(prompt)), **request))
        turn = self.note(node, prompt, reply, read(reply.text))
        if turn["answer"] is None and not optional:
            if reply.stop == "length":
                raise Unscored("The reply was cut off before an answer. Raise --target-max-tokens.")
            if reply.stop == "stop" and not reply.text.strip():
                raise Unscored("The reply is empty.")
        return turn

    def call(self, node: str, request: Request) -> Reply:
        return self.context.services.models.target.call(request, CallKey(self.id, node))

    def note(self, node: str, prompt: str, reply: Reply, answer: str | None) -> Turn:
        turn = Turn(node=node, prompt=prompt, response=reply.text, stop=reply.stop, answer=answer)
        if reply.probabilities:
            turn["probabilities"] = reply.probabilities
        self.turns.append(turn)
        return turn
