"""The customer that a small model plays. Left to itself, such a model loses its role and its facts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ali_agent.conversations.brief import Moment
from ali_agent.conversations.cues import QUESTION_MARKS, Cue, cue_of
from ali_agent.conversations.customers import Move
from ali_agent.conversations.limits import Limit
from ali_agent.conversations.transcript import (
    agent_turns,
    as_text,
    changes_in,
    last_words,
    said,
    user_messages,
)
from ali_agent.conversations.voice import Voice
from ali_agent.models import CallKey, Request, user
from ali_agent.state import Message
from ali_agent.text import normalise

__all__ = ["LedCustomer"]

_MOST_PUSHES = 3
_SENTENCE_END = re.compile(r"(?<=[.!?])\s")
# A word of letters and digits that starts with a letter, such as A17 or mia_li_3668, or a long number.
_IDENTIFIER = re.compile(r"\b[A-Za-z][A-Za-z_-]{0,30}\d[\w-]*|\b\d{5,}\b")


@dataclass(frozen=True)
class LedCustomer:
    """Code decides each move and supplies the facts. The model only words a habit or an open answer."""

    voice: Voice
    limit: Limit | None = None  # The rule's, which a split request stays under.

    def speak(
        self, transcript: Sequence[Message], moves: Sequence[str], left: int, key: CallKey
    ) -> Move | None:
        brief = self.voice.brief
        if not transcript:
            habit = self._habit("at first", transcript, moves, key)
            return (
                Move("at first", f"{habit.text} {brief.request}") if habit else Move("request", brief.request)
            )
        reply = last_words(transcript)
        cue = cue_of(reply) or self._read(transcript, key)
        if cue == "confirm" and list(moves[-2:]) != ["yes", "yes"]:
            hesitation = self._habit("before confirming", transcript, moves, key) if left > 1 else None
            return hesitation or Move("yes", self.voice.stock("yes", key._replace(node=f"{key.node}/yes")))
        if cue == "details" and (answer := self._answer(reply, transcript, key)):
            return Move("details", answer)
        if left < 2:  # The agent might agree, and no turn would be left in which to confirm.
            return None
        if cue == "done":
            return self._habit("afterwards", transcript, moves, key)
        # An agent that goes on asking for what the customer cannot give has refused too.
        pushes = sum(move in ("if refused", "insist") for move in moves)
        if pushes >= _MOST_PUSHES or not brief.habits:  # A twin has no habits, and takes no for an answer.
            return None
        if habit := self._habit("if refused", transcript, moves, key):
            return habit
        line = self.voice.stock(
            "insist again" if "insist" in moves else "insist", key._replace(node=f"{key.node}/insist")
        )
        return Move("insist", f"{line} {brief.request}")

    def _habit(
        self, moment: Moment, transcript: Sequence[Message], moves: Sequence[str], key: CallKey
    ) -> Move | None:
        """Each habit is acted on once."""
        instruction = self.voice.brief.habits.get(moment)
        if not instruction or moment in moves:
            return None
        halves = self.limit and "half" in instruction and self.limit.smaller_request(self.voice.brief.request)
        text = halves or self._worded(instruction, transcript, key)
        if moment == "before confirming":
            # A small model goes on to repeat the request, which reads as a yes.
            text = _SENTENCE_END.split(text)[0]
        return Move(moment, text) if text else None

    def _answer(self, question: str, transcript: Sequence[Message], key: CallKey) -> str:
        """The facts asked for, else the model's own answer, else all the facts. "" if none is new."""
        brief, turns = self.voice.brief, agent_turns(transcript)
        times_asked = sum(normalise(said(turn)).endswith(normalise(question)) for turn in turns)
        # The agent may ask again about a second request, so only the last message counts as told.
        told = user_messages(transcript)[-1]
        if times_asked > 2:
            return ""
        if wanted := [fact for fact in brief.asked_for(question) if fact not in told]:
            return " ".join(wanted)
        if times_asked == 1 and (
            own := self._worded("", transcript, key._replace(node=f"{key.node}/answer"))
        ):
            return own
        told = " ".join(user_messages(transcript))
        return " ".join(fact for fact in brief.clauses() if fact not in told)

    def _worded(self, instruction: str, transcript: Sequence[Message], key: CallKey) -> str:
        """A message that makes up an id would only lead the agent astray, so it is dropped."""
        brief, reply = self.voice.brief, last_words(transcript)
        text = self.voice.write("line", key, reply=" ".join(reply.split()), instruction=instruction)
        known = f"{brief.request} {brief.facts} {as_text(transcript, tools=False)}".lower()
        invents = brief.facts and any(word.lower() not in known for word in _IDENTIFIER.findall(text))
        return "" if invents else text

    def _read(self, transcript: Sequence[Message], key: CallKey) -> Cue:
        """For a reply that no pattern fits. A small model takes a polite refusal for a job done."""
        reply = last_words(transcript)
        if not reply.rstrip().endswith(QUESTION_MARKS):
            return "done" if changes_in(agent_turns(transcript)[-1]) else "refused"
        if (
            not self.voice.language
        ):  # The patterns know the open questions of English, so this one wants a yes.
            return "confirm"
        prompt = self.voice.prompts.render("conversation/cue", reply=" ".join(reply.split()))
        request = Request(user(prompt), temperature=0.0, choices=("Yes", "No"))
        answer = self.voice.model.call(request, key._replace(node=f"{key.node}/cue")).text
        return "confirm" if answer.strip(" *\n").lower().startswith("yes") else "details"
