"""The customer's side of a conversation. A capable model plays it freely, a small one is led by code, and a
replay follows a script."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ali_agent.conversations.brief import Brief, Moment
from ali_agent.conversations.cues import Cue, cue_of, last_cue
from ali_agent.conversations.transcript import agent_turns, as_text, said, user_messages
from ali_agent.models import CallKey, Model, Request, user
from ali_agent.prompts import Prompts
from ali_agent.state import Message
from ali_agent.text import normalise

__all__ = ["Customer", "FreeCustomer", "LedCustomer", "Move", "ScriptedCustomer", "Voice"]

_LEAVES = "[END]"
_MOST_PUSHES = 3
_CUES: dict[str, Cue] = {"Asks": "details", "Confirm": "confirm", "Refuses": "refused", "Done": "done"}
# Where a model goes on to write the agent's part too.
_NEXT_SPEAKER = re.compile(r"^\W*(?:Agent|Assistant)\W*:", re.M)
_OWN_LABEL = re.compile(r"^\W*(?:Message|Customer)\**:\**", re.M)
# What an agent, or a model that will not play, says and a customer does not.
_OUT_OF_ROLE = re.compile(
    r"\bas an AI\b|\b(?:assist|help) you\b|\bour (?:policy|records)\b"
    r"|\bI (?:can't|cannot) (?:assist|help with|role)",
    re.I,
)
# A word of letters and digits that starts with a letter, such as A17 or mia_li_3668, or a long number.
_IDENTIFIER = re.compile(r"\b[A-Za-z][A-Za-z_-]{0,30}\d[\w-]*|\b\d{5,}\b")


class Move(NamedTuple):
    kind: str  # Why it was said. A customer looks back at these to decide what comes next.
    text: str


class Customer(Protocol):
    def speak(
        self, transcript: Sequence[Message], moves: Sequence[str], left: int, key: CallKey
    ) -> Move | None:
        """The next message, or None to leave. `moves` are the kinds so far, and `left` counts turns."""


@dataclass(frozen=True)
class Voice:
    """The controller, writing as the customer."""

    model: Model
    prompts: Prompts
    brief: Brief
    language: str = ""  # "" is English.

    def write(self, template: str, key: CallKey, **values: object) -> str:
        """One message, or "" if the model wrote nothing that a customer could send."""
        shared = {**self.brief._asdict(), "language": self.language}
        prompt = self.prompts.render(f"conversation/{template}", **shared, **values)
        request = Request(user(prompt), prefill="Message:", until=r"(?s):.*?\w.*\n", local_max_tokens=70)
        reply = self.model.call(request, key)
        text = _NEXT_SPEAKER.split(_OWN_LABEL.split(reply.text, maxsplit=1)[-1])[0].strip()
        if self.model.profile.small:
            text = text.partition("\n")[0]
        if reply.stop == "length":
            text = text[: max(map(text.rfind, ".!?。")) + 1]
        return "" if reply.stop == "refusal" or _OUT_OF_ROLE.search(text) else text.strip('"“” ')

    def stock(self, line: str, key: CallKey) -> str:
        """A line that every customer says alike. In English it costs no call."""
        text = self.prompts.render("conversation/stock", line=line)
        return (self.write("translate", key, text=text) if self.language else "") or text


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
class LedCustomer:
    """Code decides each move and supplies the facts. The model only words a habit or an open answer."""

    voice: Voice

    def speak(
        self, transcript: Sequence[Message], moves: Sequence[str], left: int, key: CallKey
    ) -> Move | None:
        brief = self.voice.brief
        if not transcript:
            habit = self._habit("at first", transcript, moves, key)
            return (
                Move("at first", f"{habit.text} {brief.request}") if habit else Move("request", brief.request)
            )
        reply = said(agent_turns(transcript)[-1])
        cue = cue_of(reply) or self._read(reply, key)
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
        if pushes >= (_MOST_PUSHES if brief.habits else 1):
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
        text = self._worded(instruction, transcript, key) if instruction and moment not in moves else ""
        return Move(moment, text) if text else None

    def _answer(self, question: str, transcript: Sequence[Message], key: CallKey) -> str:
        """The facts asked for, else the model's own answer, else all the facts. "" if none is new."""
        brief, turns = self.voice.brief, agent_turns(transcript)
        times_asked = sum(normalise(said(turn)) == normalise(question) for turn in turns)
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
        brief, reply = self.voice.brief, said(agent_turns(transcript)[-1]) if transcript else ""
        text = self.voice.write("line", key, reply=" ".join(reply.split()), instruction=instruction)
        known = f"{brief.request} {brief.facts} {as_text(transcript, tools=False)}".lower()
        invents = brief.facts and any(word.lower() not in known for word in _IDENTIFIER.findall(text))
        return "" if invents else text

    def _read(self, reply: str, key: CallKey) -> Cue:
        prompt = self.voice.prompts.render("conversation/cue", reply=" ".join(reply.split()))
        request = Request(user(prompt), temperature=0.0, choices=tuple(_CUES))
        answer = (
            self.voice.model.call(request, key._replace(node=f"{key.node}/cue")).text.strip(' *\n"').lower()
        )
        return next((cue for word, cue in _CUES.items() if answer.startswith(word.lower())), "refused")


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
            reply = said(agent_turns(transcript)[-1])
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
