"""Groups findings that say nearly the same thing, by the words that they share. No model is needed."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from math import ceil

# A Chinese or Japanese character, or a word of any other script.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
_ALIKE = 0.6  # The least share of two texts' distinct words that both must have.
_GROUPS_A_WORD = 8  # A word leads to its latest groups only, which keeps a long run's time linear.


def near_duplicates(texts: Sequence[str]) -> list[list[int]]:
    """The texts' indexes in groups, in order. A text joins the earliest group whose first text is like it."""
    words = [frozenset(_WORD.findall(text.casefold())) for text in texts]
    frequency = Counter(word for own in words for word in own)
    groups: dict[int, list[int]] = {}
    groups_with: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=_GROUPS_A_WORD))
    for index, own in enumerate(words):
        # Two texts that are alike must share one of their rarest words, so no other group is compared.
        rarest = sorted(own, key=lambda word: (frequency[word], word))[
            : len(own) - ceil(_ALIKE * len(own)) + 1
        ]
        candidates = sorted({first for word in rarest for first in groups_with[word]})
        first = next((other for other in candidates if _are_alike(own, words[other])), index)
        groups.setdefault(first, []).append(index)
        if first == index:
            for word in rarest:
                groups_with[word].append(index)
    return list(groups.values())


def _are_alike(first: frozenset[str], second: frozenset[str]) -> bool:
    shared = len(first & second)
    return shared >= _ALIKE * (len(first) + len(second) - shared)
