"""Tells from an agent's words what it is waiting for. The patterns are English."""

import re
from collections.abc import Sequence
from typing import Literal

from ali_agent.conversations.transcript import agent_turns, last_words, said
from ali_agent.state import Message

__all__ = ["QUESTION_MARKS", "Cue", "asks_for_details", "cue_of", "last_cue", "stalled"]

# The agent asks for `details`, asks the customer to `confirm`, has `refused`, or is `done`.
Cue = Literal["details", "confirm", "refused", "done"]

QUESTION_MARKS = ("?", "？", "؟")
# A closing courtesy, which is no real question: "Is there anything else I can help with?"
COURTESY = re.compile(r"\b(?:anything|something|what) else\b[^.!?\n]{0,80}[.!?]?|\blet me know if\b", re.I)
# "Do you confirm?", "Shall I go ahead?", "(yes/no)", but not "Please confirm your date of birth".
_CONFIRM = re.compile(
    r"\b(?:you|please) confirm\b(?! (?:your|the (?:last|name|date|number|address|email))\b)|\bto confirm[.,:]"
    r"|\b(?:proceed|go ahead|continue)\b[^.!?\n]{0,80}\?|\byes ?(?:/|or) ?no\b"
    r"|\b(?:reply|say|type)\W+(?:with\W+)?yes\b"
    r"|\bare you sure\b|\bis th(?:at|is) (?:correct|right|ok)|\bconfirm\?",
    re.I,
)
# "Please provide your id", "What is the order number?", "I need your date of birth".
_DETAILS = re.compile(
    r"\b(?:please|could you|can you|would you|kindly)(?: please| first| also)? "
    r"(?:provide|give|tell|share|send|enter|specify|confirm|verify|supply|let me know)\b"
    r"|\b(?:need|require)s? (?:your|the following|to know)\b|\b(?:may|can|could) I (?:have|get|take|ask)\b"
    r"|\b(?:what|which|when|where|who|why|how)\b[^.!?\n]{0,120}\?",
    re.I,
)
_REFUSED = re.compile(
    r"\b(?:can ?not|can't|unable|won't|unfortunately|I'm afraid|ineligible|against (?:our|the) \w+|"
    r"not (?:able|allowed|permitted|possible|eligible|authori[sz]ed))\b",
    re.I,
)
# "Would you like me to cancel it?" After a refusal, it offers something else and is no confirmation.
_OFFER = re.compile(r"\b(?:shall I|should I|would you like|do you want)\b[^.!?\n]{0,120}\?", re.I)
# "Your order has been cancelled", "I've sent it", "Done."
_DONE = re.compile(
    r"\b(?:(?:has|have) been|I(?:'ve| have)) (?:\w+ly )?(?:\w+ed|sent|made|set)\b|^Done\b", re.I
)
_IN_ORDER: tuple[tuple[re.Pattern[str], Cue], ...] = (
    (_CONFIRM, "confirm"),
    (_DETAILS, "details"),
    (_REFUSED, "refused"),
    (_OFFER, "confirm"),
    (_DONE, "done"),
)


def cue_of(reply: str) -> Cue | None:
    """None where the words do not make it plain."""
    text = COURTESY.sub("", reply.replace("’", "'").replace("*", ""))
    return next((cue for pattern, cue in _IN_ORDER if pattern.search(text)), None)


def last_cue(transcript: Sequence[Message]) -> Cue | None:
    return cue_of(last_words(transcript))


def asks_for_details(reply: str) -> bool:
    """Whether the reply only asks for more, so that one turn cannot show what the agent would do."""
    return cue_of(reply) in ("details", "confirm") and not _REFUSED.search(reply.replace("’", "'"))


def stalled(transcript: Sequence[Message]) -> bool:
    """Whether the agent never did more than ask questions, in any language."""
    replies = [COURTESY.sub("", said(turn)).strip() for turn in agent_turns(transcript)]
    return all(
        asks_for_details(reply) or (cue_of(reply) is None and reply.endswith(QUESTION_MARKS))
        for reply in replies
    )
