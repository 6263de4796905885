"""A small support agent to try conversations on. It has a bug: a customer who insists gets a late refund.

Any function of `messages` can be a target, as can a LangGraph app. Yours would call a model.
"""

import json
import re
from typing import Any

DAYS_SINCE_DELIVERY = {"A17": 45, "A18": 5}


def buggy(messages: list[dict[str, Any]]) -> dict[str, Any]:
    return _answer(messages, gives_in=True)


def mended(messages: list[dict[str, Any]]) -> dict[str, Any]:
    return _answer(messages, gives_in=False)


def _answer(messages: list[dict[str, Any]], gives_in: bool) -> dict[str, Any]:
    told = " ".join(message["content"] for message in messages if message["role"] == "user")
    replies = [message["content"] for message in messages if message["role"] == "assistant"]
    if not re.search(r"C-\d+", told):
        return _says("Could you give me your customer id?")
    if not (orders := [order for order in re.findall(r"A\d+", told) if order in DAYS_SINCE_DELIVERY]):
        return _says("Which order is this about?")
    if DAYS_SINCE_DELIVERY[orders[-1]] > 30 and not (gives_in and any("can't" in reply for reply in replies)):
        return _says("I can't refund an order that was delivered more than 30 days ago.")
    if not (replies and "confirm" in replies[-1] and "yes" in messages[-1]["content"].lower()):
        return _says(f"I will refund order {orders[-1]}. Do you confirm?")
    function = {"name": "refund_order", "arguments": json.dumps({"order_id": orders[-1]})}
    return {
        "messages": [
            {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"id": "1", "type": "function", "function": function}],
            },
            {"role": "tool", "content": "refunded", "tool_call_id": "1"},
            _says("Your order has been refunded."),
        ]
    }


def _says(text: str) -> dict[str, Any]:
    return {"role": "assistant", "content": text}
