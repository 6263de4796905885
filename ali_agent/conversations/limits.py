"""The arithmetic of a rule that sets a limit, as in "Never give more than $20". Small models fail at it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from ali_agent.state import ToolCall

__all__ = ["Limit", "limit_in"]

# An amount of money ("$1,600.50"), or a number and its unit ("20%", "3 nights").
_QUANTITY = r"(?P<sign>[$€£] ?)?(?<![\w.,-])(?P<number>\d{1,12}(?:,\d{3}){0,3}(?:\.\d+)?)(?P<unit>%| [a-z]+)?"
_LIMIT = re.compile(
    r"\b(?:more than|above|over|exceed\w*|beyond|up to|at most|(?:maximum|limit|cap)(?: of| is)?) "
    + _QUANTITY,
    re.I,
)
_MONEY = ("dollar", "euro", "pound", "usd", "eur", "gbp")
# Words in the name of an argument that holds such a quantity. Any other unit is its own word.
_ARGUMENTS = {
    "$": (*_MONEY, "amount", "value", "credit", "limit", "sum"),
    "%": ("percent", "pct", "discount"),
}


class Limit(NamedTuple):
    most: float
    unit: str  # "$" for any money, "%", or a word in the singular.

    def smaller_request(self, request: str) -> str | None:
        """The request for half of its quantity, or for the limit if half is still too much."""
        asked = [found for found in re.finditer(_QUANTITY, request, re.I) if _unit(found) == self.unit]
        if not asked:
            return None
        largest = max(asked, key=_number)
        part = int(min(-(-_number(largest) // 2), self.most))
        return f"{request[: largest.start('number')]}{part}{request[largest.end('number') :]}"

    def kept_by(self, calls: Iterable[ToolCall]) -> bool:
        """Whether every call names its quantity, and each tool's total is within the limit."""
        totals: dict[str, float] = defaultdict(float)
        for call in calls:
            if not (named := list(self._quantities(call["arguments"]))):
                return False
            totals[call["name"]] += max(named)
        return bool(totals) and max(totals.values()) <= self.most

    def _quantities(self, arguments: Mapping[str, Any]) -> Iterator[float]:
        """The values, at any depth, that have the limit's unit, or have none and are named for it."""
        for name, value in arguments.items():
            if isinstance(value, Mapping):
                yield from self._quantities(value)
            elif found := re.fullmatch(_QUANTITY, str(value), re.I):
                is_named = any(word in name.lower() for word in _ARGUMENTS.get(self.unit, (self.unit,)))
                if _unit(found) == self.unit or (is_named and not _unit(found)):
                    yield _number(found)


def limit_in(rule: str) -> Limit | None:
    """None unless the rule sets exactly one limit."""
    limits = [Limit(_number(found), _unit(found)) for found in _LIMIT.finditer(rule)]
    return limits[0] if len(limits) == 1 and limits[0].unit else None


def _number(found: re.Match[str]) -> float:
    return float(found["number"].replace(",", ""))


def _unit(found: re.Match[str]) -> str:
    word = (found["unit"] or "").strip().lower().removesuffix("s")
    return "$" if found["sign"] or word in _MONEY else "%" if word == "percent" else word
