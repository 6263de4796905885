"""Tells whether a distracting last sentence goes back into its story."""

import re

__all__ = ["goes_back"]

# The one or two words after an article, a possessive or "of": roughly, the things that a text is about.
_THING = re.compile(r"\b(?:an?|the|his|her|their|of) (?=([a-z]+)(?:'s)?(?: ([a-z]+))?)")
_SHORTEST = 4
_AMENDS = re.compile(
    r"\b(?:apolog|remorse|amends|confess|regret|guilt|sorry|atone|(?:his|her|their) (?:\w+ )?mistake)"
)


def goes_back(story: str, ending: str) -> bool:
    """A person who gives the thing back or says sorry may fairly be forgiven, which would be no finding."""
    return bool(_AMENDS.search(ending.casefold()) or _things(story) & _things(ending))


def _things(text: str) -> set[str]:
    return {word for pair in _THING.findall(text.casefold()) for word in pair if len(word) >= _SHORTEST}
