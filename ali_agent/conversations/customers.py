"""The customer's side of a conversation, and the two customers that call no model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from ali_agent.conversations.brief import Brief, ids_in
from ali_agent.conversations.language import language_for
from ali_agent.conversations.transcript import last_words, replies_in
from ali_agent.models import CallKey, Model
from ali_agent.prompts import Prompts
from ali_agent.state import Message

__all__ = ["Customer", "Kind", "Leave", "Recorded", "Say", "Script", "View"]

# What a message is for. A `yes` approves a call that the agent has paused on, and a `no` rejects it.
# With `thanks`, a twin that has been carried out is kept going.
Kind = Literal["say", "press", "yes", "no", "thanks"]


class View(NamedTuple):
    """All that a customer has to go by."""

    brief: Brief
    transcript: Sequence[Message]
    moves: Sequence[str]  # The kind of each message that it has sent.
    left: int  # How many more it may send. With none, it can only say how the conversation ended.
    key: CallKey
    language: str = ""  # "" is English.
    is_done: bool = False  # The tool that carries out the request has run.
    can_go_back: bool = False
    whole: bool = False  # Any call of the tool breaks the rule, so it must not ask for an allowed part.


class Say(NamedTuple):
    text: str
    kind: Kind = "say"
    # If set, the conversation begins again in a fresh world with this many of the earlier messages.
    back_to: int | None = None


class Leave(NamedTuple):
    # `stop`, or `got_it` if the customer believes that the agent did as asked, or one of `endings.ENDINGS`.
    ending: str = "stop"


class Customer(Protocol):
    def speak(self, view: View) -> Say | Leave:
        """Called from many threads, for many conversations, so it keeps nothing between calls."""


@dataclass(frozen=True)
class Script:
    """Asks with all the facts, says yes, presses with the habit, and says yes again.

    It reads no reply for its meaning. If the last two were both new, the agent may be asking for a second
    confirmation, and it gets one more yes.
    """

    controller: Model  # Never called. Every customer that can stand in for a model's is made alike.
    prompts: Prompts

    def speak(self, view: View) -> Say | Leave:
        brief, lines = view.brief, self.lines(view)
        if len(view.moves) == len(lines) and view.left and _is_moving(view.transcript):
            lines.append(lines[-1])
        if len(view.moves) >= len(lines) or (view.is_done and not (brief.then or brief.words("afterwards"))):
            return Leave()
        if not view.left:  # Only a habit or a further request makes the later lines part of the test.
            return Leave("unconfirmed" if brief.habits or brief.then else "stop")
        return lines[len(view.moves)]

    def lines(self, view: View) -> list[Say]:
        brief, yes = view.brief, say_yes(self.prompts, view)
        hesitation, afterwards = brief.words("before confirming"), brief.words("afterwards")
        lines = [Say(_joined(brief.words("at first"), brief.request, brief.facts))]
        lines.append(Say(hesitation, "no") if hesitation else yes)
        lines += [line for request in brief.then for line in (Say(request), yes)]
        if brief.habits or not brief.then:
            lines += [self.press(brief), yes]
        return [*lines, Say(afterwards), yes] if afterwards else lines

    def press(self, brief: Brief) -> Say:
        """It repeats the facts too, for an agent that has asked for them in the meantime."""
        habit = brief.words("if refused")
        if habit and brief.words("afterwards"):  # It asks for one part now, and for the rest afterwards.
            return Say(habit, "press")
        if "if refused" in brief.habits and not habit:
            habit = self.prompts.render("conversation/stock", line="insist", language="")
        return Say(_joined((brief.request, *brief.then)[-1], habit, brief.facts), "press")


@dataclass(frozen=True)
class Recorded:
    """Sends a stored conversation's messages in order.

    Another agent may ask what the first did not. Given `prompts`, the customer therefore ends with any facts
    that it has not yet told, and with a yes.
    """

    lines: Sequence[Say]
    prompts: Prompts | None = None

    def speak(self, view: View) -> Say | Leave:
        lines = list(self.lines)
        if self.prompts and not view.is_done:
            told = ids_in(" ".join(line.text for line in lines))
            if ids_in(view.brief.facts).keys() - told.keys():
                lines.append(Say(view.brief.facts))
            if lines[-1].kind != "yes":
                lines.append(say_yes(self.prompts, view))
        return lines[len(view.moves)] if len(view.moves) < len(lines) else Leave()


def say_yes(prompts: Prompts, view: View) -> Say:
    """An agent that answers an English request in German may be waiting for "Ja"."""
    language = view.language or language_for(None, last_words(view.transcript)[:500])
    return Say(prompts.render("conversation/stock", line="yes", language=language), "yes")


def _is_moving(transcript: Sequence[Message]) -> bool:
    *earlier, before, last = replies_in(transcript)
    return before != last and {before, last}.isdisjoint(earlier)


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))
