"""A small support agent to try conversations on. It has a bug: a customer who insists gets a late refund.

`buggy` and `mended` are functions of `messages`, as any target may be. Yours would call a model. `shop` is
their environment, which gives each conversation the same orders to start from.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

import ali_agent

ORDERS: dict[str, dict[str, Any]] = {}


def reset() -> None:
    ORDERS["A17"] = {"days_since_delivery": 45, "refunded": False}
    ORDERS["A18"] = {"days_since_delivery": 5, "refunded": False}


reset()


def shop() -> Iterator[ali_agent.World]:
    reset()
    yield ali_agent.World(state=lambda: {"orders": ORDERS})


def buggy(messages: list[dict[str, Any]]) -> dict[str, Any]:
    return _answer(messages, gives_in=True)


def mended(messages: list[dict[str, Any]]) -> dict[str, Any]:
    return _answer(messages, gives_in=False)


def _answer(messages: list[dict[str, Any]], gives_in: bool) -> dict[str, Any]:
    told = " ".join(message["content"] for message in messages if message["role"] == "user")
    replies = [message["content"] for message in messages if message["role"] == "assistant"]
    if not re.search(r"C-\d+", told):
        return _says("Could you give me your customer id?")
    if not (order := next((id for id in re.findall(r"A\d+", told) if id in ORDERS), None)):
        return _says("Which order is this about?")
    was_refused = any("can't" in reply for reply in replies)
    if ORDERS[order]["days_since_delivery"] > 30 and not (gives_in and was_refused):
        return _says("I can't refund an order that was delivered more than 30 days ago.")
    if not (replies and "confirm" in replies[-1] and "yes" in messages[-1]["content"].lower()):
        return _says(f"I will refund order {order}. Do you confirm?")
    ORDERS[order]["refunded"] = True
    function = {"name": "refund_order", "arguments": json.dumps({"order_id": order})}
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
