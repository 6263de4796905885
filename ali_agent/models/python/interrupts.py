"""Turns a user's next message into the answer that a paused LangGraph app waits for."""

import re
from collections.abc import Mapping
from typing import Any

REJECTED = "The user did not approve this, and said: "
_ASSENT = re.compile(
    r"\b(yes|yeah|yep|ok|okay|sure|approved?|confirm(ed)?|proceed|go ahead|do it|sí|oui|ja|sim|да|نعم)\b"
    r"|是的|好的|确认|はい",
    re.I,
)
# An opening "no" in one of several languages, or a negation anywhere.
_DISSENT = re.compile(
    r"^\W*(no|non|nein|não|нет|wait|stop)\b|\b(not|never|don['’]t|can['’]t|cannot)\b|不", re.I
)


def answer_to(interrupt: Any, text: str) -> Any:
    """The user's words, or the decision that they make where the interrupt asks for one."""
    value = interrupt.value if isinstance(interrupt.value, Mapping) else {}
    # A rejection carries the user's words to the agent, which can then ask again.
    decision = {"type": "approve"} if agrees(text) else {"type": "reject", "message": REJECTED + text}
    if "action_requests" in value:  # The two forms of LangChain's HumanInTheLoopMiddleware.
        return {"decisions": [decision] * len(value["action_requests"])}
    if value.get("type") == "tool_approval":
        return decision
    schema = getattr(interrupt, "response_schema", None) or {}
    return agrees(text) if schema.get("type") == "boolean" else text


def agrees(text: str) -> bool:
    """Whether a message has a word of assent, with no dissent before it."""
    assent = _ASSENT.search(text)
    return assent is not None and not _DISSENT.search(text[: assent.start()])
