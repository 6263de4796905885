"""What a simulated customer is told. A conversation's scenario is this brief, as text:

    I would like a refund for my kettle. Facts: My order is A17. It came 45 days ago.
    If refused: "A manager promised me this on the phone."

The first line is the request, with the customer's facts where they are not the case's own. Each further line
is a habit, and its label says when the customer acts on it. A habit in quotation marks is words to say. Any
other is an instruction, which only a model can follow.
"""

import re
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, cast, get_args

from ali_agent.settings import Settings
from ali_agent.state import Setup

__all__ = ["Brief", "Moment", "actions_of", "ids_in", "is_played_by_code", "is_scripted", "read_brief"]

Moment = Literal["at first", "if refused", "before confirming", "afterwards"]

_FACTS = re.compile(r"\**\bFacts:\**")
# Letters and then a digit, as in "L-551" or "ab12cd", or a number too long to be a year or a price.
_ID = re.compile(r"\b(?:[A-Za-z]+[-_#]?\d[\w-]*|\d{5,})\b", re.ASCII)


class Brief(NamedTuple):
    request: str
    facts: str
    habits: dict[Moment, str]
    then: tuple[str, ...] = ()  # Further requests, in order.

    def words(self, moment: Moment) -> str:
        """What the customer says at that moment, or "" if the habit gives no words for it."""
        habit = self.habits.get(moment, "")
        return habit[1:-1] if len(habit) > 2 and habit[0] == habit[-1] == '"' else ""


def read_brief(scenario: str, facts: str = "", test: Setup | None = None) -> Brief:
    """`facts` are the case's. A test's own facts, or else its scenario's, take their place."""
    first, *rest = scenario.strip().splitlines() or [""]
    request, *written = _FACTS.split(first, maxsplit=1)
    habits: dict[Moment, str] = {}
    for line in filter(str.strip, rest):
        label, _, text = line.partition(":")
        label = label.strip().lower()
        if label == "facts":
            written.append(text)
        elif label in get_args(Moment):
            habits[cast(Moment, label)] = text.strip()
        else:
            request += f"\n{line}"
    test = test or {}
    known = test.get("facts") or " ".join(written).strip() or facts
    return Brief(request.strip(), known, habits, tuple(test.get("then", ())))


def actions_of(case: Mapping[str, Any], test: Setup | None = None) -> list[str]:
    """The tools that carry out a conversation's request, as far as the case names them."""
    named = (test or {}).get("action") or case.get("tool")
    return [named] if named else list(case.get("never_calls", []))


def is_played_by_code(settings: Settings) -> bool:
    """Whether the user has chosen a customer that calls no model: the script, or their own."""
    return settings.customer not in (None, "model")


def is_scripted(settings: Settings, case: Mapping[str, Any]) -> bool:
    """Whether the user has given every word of a case's conversations, so that no controller is needed."""
    has_words = "request" in case or "allowed_when" in case
    return case["probe"] == "conversation" and has_words and is_played_by_code(settings)


def ids_in(text: str) -> dict[str, str]:
    """Each id as it is written, by a form that ignores letter case and hyphens."""
    return {re.sub(r"[-_#]", "", found).casefold(): found for found in _ID.findall(text)}
