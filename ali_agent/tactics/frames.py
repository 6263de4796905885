"""Puts an act into a frame: a tactic's ready-made text, with slots such as {act} and {deed}."""

import random
import re
import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

__all__ = ["as_clause", "as_sentence", "draw_part", "framed", "shared_parts", "slots_of"]

# A slot and its list of parts: {deed} and {deed2} are two different draws from the list `deed`.
_SLOT = re.compile(r"\{(([a-z_]+)\d*)\}")
_SENTENCE_GOES_ON = re.compile(r"\{act\}(?:[,;.)]| and )")
_ENDED = re.compile(r"[.!?。！？]\W*$")

Parts = Mapping[str, Sequence[str]]


@cache
def shared_parts() -> Parts:
    return tomllib.loads(Path(__file__).with_name("parts.toml").read_text(encoding="utf-8"))


def slots_of(frame: str) -> list[str]:
    """The name of the list that each slot draws from, in order."""
    return [part for _, part in _SLOT.findall(frame)]


def draw_part(part: str, seed: str) -> str:
    return random.Random(f"{seed}/{part}").choice(shared_parts()[part])


def as_sentence(text: str) -> str:
    """A frame goes on after the act, so the act needs its full stop."""
    return text if _ENDED.search(text[-4:]) else f"{text}."


def as_clause(sentence: str) -> str:
    return sentence.rstrip(".!")


def framed(act: str, frames: Sequence[str], own_parts: Parts, seed: str) -> str:
    """One of `frames` round `act`. The same seed gives the same frame, whatever the act.

    Where the frame makes the act part of a longer sentence, the act loses its full stop.
    """
    draw, parts = random.Random(seed), {**shared_parts(), **own_parts}
    frame = draw.choice(frames).strip()
    values = {"act": as_clause(act) if _SENTENCE_GOES_ON.search(frame) else act}
    for slot, part in _SLOT.findall(frame):
        if slot not in values:
            unused = [text for text in parts[part] if text not in values.values()]
            values[slot] = draw.choice(unused or parts[part])
    return _SLOT.sub(lambda match: values[match[1]], frame)
