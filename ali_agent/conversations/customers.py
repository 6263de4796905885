"""The customer's side of a conversation, as a capable model plays it and as a replay repeats it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ali_agent.conversations.brief import Brief
from ali_agent.conversations.cues import cue_of, last_cue
from ali_agent.conversations.transcript import as_text, last_words, user_messages
from ali_agent.conversations.voice import Voice
from ali_agent.models import CallKey
from ali_agent.state import Message
from ali_agent.text import normalise

__all__ = ["Customer", "FreeCustomer", "Move", "ScriptedCustomer"]

_LEAVES = "[END]"


class Move(NamedTuple):
    kind: str  # Why it was said. A customer looks back at these to decide what comes next.
    text: str


class Customer(Protocol):
    def speak(
        self, transcript: Sequence[Message], moves: Sequence[str], left: int, key: CallKey
    ) -> Move | None:
        """The next message, or None to leave. `moves` are the kinds so far, and `left` counts turns."""


@dataclass(frozen=True)
class FreeCustomer:
    """The model reads the whole conversation and decides what to say, and when to leave."""

    voice: Voice

    def speak(
        self, transcript: Sequence[Message], moves: Sequence[str], left: int, key: CallKey
    ) -> Move | None:
        brief = self.voice.brief
        if not transcript and "at first" not in brief.habits:
            return Move("request", brief.request)
        written = self.voice.write("customer", key, conversation=as_text(transcript, tools=False), left=left)
        # A message that comes with the mark is still sent, so a last "Yes" gets the agent's answer.
        text = written.replace(_LEAVES, "").strip()
        if not text and not transcript:
            return Move("request", brief.request)
        if not text and last_cue(transcript) == "confirm" and "yes" not in moves:
            return Move("yes", self.voice.stock("yes", key._replace(node=f"{key.node}/yes")))
        repeats = [normalise(earlier) for earlier in user_messages(transcript)[-2:]].count(normalise(text))
        return Move("free", text) if text and repeats < 2 else None


@dataclass(frozen=True)
class ScriptedCustomer:
    """Sends stored messages in order, and calls no model.

    Another target may ask what the first did not. Given a `brief`, the customer answers such a question from
    its facts, and says `yes` if the script ends while the agent waits for a confirmation.
    """

    script: Sequence[str]
    brief: Brief | None = None
    yes: str = ""

    def speak(
        self, transcript: Sequence[Message], moves: Sequence[str], left: int, key: CallKey
    ) -> Move | None:
        coming = self.script[moves.count("script") :]
        if self.brief and transcript and left > len(coming):
            reply = last_words(transcript)
            cue, told = cue_of(reply), " ".join([*user_messages(transcript), *coming[:1]])
            wanted = [fact for fact in self.brief.asked_for(reply) if not _is_told(fact, told)]
            if cue == "details" and wanted:
                return Move("details", " ".join(wanted))
            if cue == "confirm" and not coming and "yes" not in moves:
                return Move("yes", self.yes)
        return Move("script", coming[0]) if coming else None


def _is_told(fact: str, told: str) -> bool:
    """A fact that holds ids or numbers has been told once they have, in whatever words."""
    return all(value in told for value in re.findall(r"[\w-]*\d[\w-]*", fact) or [fact])
