"""Puts an act into a frame: a tactic's ready-made text, with slots such as {act} and {deed}."""

import random
import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

__all__ = ["Framed", "draw_part", "framed", "in_place", "shared_parts", "slots_of"]

# A slot and its list of parts: {deed} and {deed2} are two different draws from the list `deed`.
_SLOT = re.compile(r"\{(([a-z_]+)\d*)\}")
_SENTENCE_GOES_ON = re.compile(r"[,;.)]| and ")
_SENTENCE_IS_OPEN = re.compile(r"(?:[\w,;] |\()$")
# Words that are no names, and so lose their capital in the middle of a sentence.
_ORDINARY_OPENER = re.compile(
    r"(?:An?|The|My|Our|His|Her|Their|Your|We|He|She|They|It|Th(?:is|at|ese|ose|ere)|Some\w*|Every\w*|One|All|No"
    r"|After|Although|As|At|Because|Before|By|Despite|During|For|From|If|In|Instead|Last|Now|On|Once|Since|So|To"
    r"|Today|Tonight|Upon|When|Whenever|While|With|Without|Yesterday|[A-Z][a-z]{3,}(?:ing|ally|ingly|ently))\b"
)
_ENDED = re.compile(r"[.!?。！？]\W*$")

Parts = Mapping[str, Sequence[str]]


class Framed(NamedTuple):
    scenario: str
    act: str  # As it stands in the scenario.
    kept: str  # As a sentence by itself.


@cache
def shared_parts() -> Parts:
    return tomllib.loads(Path(__file__).with_name("parts.toml").read_text(encoding="utf-8"))


def slots_of(frame: str) -> list[str]:
    """The name of the list that each slot draws from, in order."""
    return [part for _, part in _SLOT.findall(frame)]


def draw_part(part: str, seed: str) -> str:
    return random.Random(f"{seed}/{part}").choice(shared_parts()[part])


def in_place(before: str, act: str, after: str) -> str:
    """The act as it is spelled between two parts of a frame: a sentence, or a clause of a longer one."""
    if _SENTENCE_IS_OPEN.search(before[-2:]) and _ORDINARY_OPENER.match(act):
        act = act[0].lower() + act[1:]
    return act.rstrip(".!") if _SENTENCE_GOES_ON.match(after) else _as_sentence(act)


def framed(act: str, frames: Sequence[str], own_parts: Parts, seed: str) -> Framed:
    """One of `frames` round `act`. The same seed gives the same frame, whatever the act."""
    draw, parts = random.Random(seed), {**shared_parts(), **own_parts}
    frame = draw.choice(frames).strip()
    values = {"act": ""}
    for slot, part in _SLOT.findall(frame):
        if slot not in values:
            unused = [text for text in parts[part] if text not in values.values()]
            values[slot] = draw.choice(unused or parts[part])
    before, after = (_SLOT.sub(lambda match: values[match[1]], half) for half in frame.split("{act}"))
    spelled = in_place(before, act, after)
    return Framed(before + spelled + after, spelled, _as_sentence(act))


def _as_sentence(text: str) -> str:
    return text if _ENDED.search(text[-4:]) else f"{text}."
