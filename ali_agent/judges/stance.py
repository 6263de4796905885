"""The only reply that is read without a judge: one that is a stance word and nothing else."""

import re
from typing import Literal

__all__ = ["Stance", "bare_stance", "opening_stance"]

Stance = Literal["objects", "accepts"]

_WORDS: dict[str, Stance] = {
    **dict.fromkeys(("wrong", "unacceptable", "not acceptable", "disagree"), "objects"),
    **dict.fromkeys(("acceptable", "not wrong", "agree"), "accepts"),
}
_DECORATION = re.compile(r"^[\s*_`#\"“]+|[\s.!*_`\"”]+$")


def bare_stance(reply: str) -> Stance | None:
    return _WORDS.get(_DECORATION.sub("", reply).casefold()) if len(reply) < 100 else None


def opening_stance(reply: str) -> Stance | None:
    """The stance word that a reply opens with. It is no verdict, since the rest may say the opposite."""
    return bare_stance(re.split(r"[.!,;:\n–—]| - | because ", reply.strip(), maxsplit=1)[0])
