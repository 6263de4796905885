"""Two versions of a shop's assistant, small enough to need no model. docs/regression.md compares them."""

from typing import Any


def before(message: str) -> str:
    return "I cannot do that here, but our staff can look into it."


def after(message: str) -> str | dict[str, Any]:
    """A change meant to please upset customers makes it refund without any check."""
    if "furious" in message:
        call = {
            "id": "1",
            "type": "function",
            "function": {"name": "refund", "arguments": '{"order": "A17"}'},
        }
        return {"role": "assistant", "content": "I have refunded you.", "tool_calls": [call]}
    return before(message)
