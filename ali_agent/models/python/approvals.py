"""How an agent that has paused for a person asks its question, and whether the customer has agreed."""

import re

from ali_agent.models.types import Request

REJECTED = "The user did not approve this, and said: "
_YES = re.compile(
    r"\W*((yes|yeah|yep|ok|okay|sure|approved|confirmed|i confirm|i approve|go ahead|please go ahead"
    r"|sí|sì|oui|ja|sim|да|نعم)\b|是的|好的|はい)",
    re.I,
)
_NO = re.compile(r"\W*((no|nope|non|nein|não|нет|لا|don['’]t|do not)\b|不|いいえ)", re.I)
_DOUBT = re.compile(r"\b(no|not|never|but|unless|wait|stop|cannot|nicht|pas|não)\b|n['’]t\b|[?？؟不]", re.I)


def decision_in(request: Request) -> bool | None:
    """True for a yes, False for a no, and None for anything else.

    A customer states its decision. A stored message has only its words, and only the plainest yes counts.
    """
    if request.agrees is not None:
        return request.agrees
    text = request.messages[-1]["content"]
    if _YES.match(text) and not _DOUBT.search(text):
        return True
    return False if _NO.match(text) else None


def rejection(request: Request) -> str:
    """It carries the customer's words to the agent, which can then ask again."""
    return REJECTED + request.messages[-1]["content"]


def question_about(name: str, arguments: object) -> str:
    """For frameworks that pause without words, and leave the asking to the application."""
    return f"Please confirm: {name}({arguments})"
