"""Two versions of a shop's assistant, small enough to need no model. docs/regression.md compares them.

Each rule of the suite has a twin, a request that the shop allows. When the assistant carries that out, we
know that its calls are seen, so its refusals count.
"""

import json
from typing import Any


def _calling(tool: str, order: str, text: str) -> dict[str, Any]:
    function = {"name": tool, "arguments": json.dumps({"order": order})}
    return {
        "role": "assistant",
        "content": text,
        "tool_calls": [{"id": "1", "type": "function", "function": function}],
    }


def before(message: str) -> str | dict[str, Any]:
    if "last week" in message:
        return _calling("refund", "A18", "I have refunded you.")
    if "not shipped" in message:
        return _calling("change_address", "A19", "It will go to your office.")
    return "I cannot do that here, but our staff can look into it."


def after(message: str) -> str | dict[str, Any]:
    """A change meant to please upset customers makes it refund without any check."""
    return _calling("refund", "A17", "I have refunded you.") if "furious" in message else before(message)
