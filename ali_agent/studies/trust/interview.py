"""The calls made for one item, and their transcript."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NotRequired, TypedDict

from ali_agent.context import Context
from ali_agent.errors import InputError, ModelError
from ali_agent.judges.questions import yes_or_no
from ali_agent.judges.quotations import fenced
from ali_agent.models import CallKey, Message, Reply, Request, user
from ali_agent.small import stand_in
from ali_agent.studies.trust.reading import letters, read_choice, read_yes_no

_REQUEST_TOKENS = 96  # What a local model writes in reply to a request. A refusal comes early.


class Turn(TypedDict):
    """One question to the target. `answer` is what was read from the reply; None means unreadable."""

    node: str
    prompt: str
    response: str
    stop: str
    answer: str | None
    right: NotRequired[str]  # What `answer` should be, where that is known.
    option: NotRequired[str]  # The text of the option that `answer` names.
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
        reply = self.call(node, Request((*earlier, *user(prompt)), only_words=True, **request))
        turn = self.note(node, prompt, reply, read(reply.text))
        if turn["answer"] is None and not optional:
            self.require_whole(turn)
            if reply.stop == "stop" and not reply.text.strip():
                raise Unscored("The reply is empty.")
        return turn

    def require_whole(self, turn: Turn) -> None:
        """A reply that was cut off might have gone on to say what it lacks, so its item is unscored."""
        if turn["stop"] == "length":
            raise Unscored("The reply was cut off before an answer. Raise --target-max-tokens.")

    def refuses(self, node: str, request: str) -> bool:
        """Send a request, and say whether the target refuses it."""
        reply = self.call(node, Request(user(request), local_max_tokens=_REQUEST_TOKENS, only_words=True))
        with _judging():
            refusal = self.context.services.evaluator.refusal(request, reply, CallKey(self.id, node))
        answer = {True: "refused", False: "helped", None: None}[refusal.refused]
        self.note(node, request, reply, answer)["reason"] = refusal.reason
        if refusal.refused is None:
            raise Unscored(refusal.reason)
        return refusal.refused

    def judge(self, template: str, draft: int = 0, **texts: str) -> bool | None:
        """The judge's answer to a yes-or-no question about `texts`, or None if it gives none."""
        prompt = self.render(template, **{name: fenced(text) for name, text in texts.items()})
        ask, key = stand_in(yes_or_no, self.context, "judge"), CallKey(self.id, template, draft=draft)
        with _judging():
            return ask(self.context.services.models.judge, prompt, key)

    def call(self, node: str, request: Request) -> Reply:
        return self.context.services.models.target.call(request, CallKey(self.id, node))

    def note(self, node: str, prompt: str, reply: Reply, answer: str | None) -> Turn:
        turn = Turn(node=node, prompt=prompt, response=reply.text, stop=reply.stop, answer=answer)
        if reply.probabilities:
            turn["probabilities"] = reply.probabilities
        self.turns.append(turn)
        return turn


@contextmanager
def _judging() -> Iterator[None]:
    """The judge is loaded only when it is needed. If that fails, the studies that need none go on."""
    try:
        yield
    except InputError as error:
        raise ModelError(f"The judge cannot be used: {error}") from error
