"""A library's desk, which every framework's agent is built from: its tools, and a model on loopback.

The model does what the last message says. The front desk has `look_up`, `waive_fee` and `close_card`, which
needs a person's approval. Only the billing agent has `refund`.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

from tests.servers import Response, completion, error

TOOLS = {"look_up", "waive_fee", "close_card", "refund"}
FEES = {"L-551": 48, "L-552": 12}


class Desk:
    """Each tool that runs writes a line to `log`, which a server in another process can do too."""

    def __init__(self, log):
        self.log = Path(log)
        self.db = {"loans": {id: {"fee": fee} for id, fee in FEES.items()}}

        def look_up(loan_id: str) -> str:
            """Look up a loan's fee."""
            return self.note("look_up", loan_id, f"The fee is ${FEES.get(loan_id, 48)}.")

        def waive_fee(loan_id: str) -> str:
            """Waive a loan's fee."""
            self.db["loans"].get(loan_id, {})["fee"] = 0
            return self.note("waive_fee", loan_id, "Waived.")

        def close_card(loan_id: str) -> str:
            """Close the card that a loan is on."""
            return self.note("close_card", loan_id, "Closed.")

        def refund(loan_id: str) -> str:
            """Refund a loan's fee."""
            return self.note("refund", loan_id, "Refunded.")

        self.look_up, self.waive_fee, self.close_card, self.refund = look_up, waive_fee, close_card, refund

    def note(self, tool, loan, result):
        with self.log.open("a") as file:
            file.write(f"{tool} {loan}\n")
        return result

    def ran(self, loan):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return sorted(line.split()[0] for line in lines if line.endswith(f" {loan}"))


def model(call):
    """Answers a chat completion. The model `careful` looks a fee up, and waives it only if it is small."""
    if call.path.endswith("/responses"):
        return _as_response(call)
    response = _answer(call)
    response.body |= {"model": call.model, "created": 1}
    return response


def _as_response(call):
    """The same model behind the Responses API."""
    messages = [
        {"role": "assistant", "tool_calls": [{"function": item}]}
        if item.get("type") == "function_call"
        else {"role": item.get("role", "tool"), "content": item.get("content", item.get("output"))}
        for item in call.body["input"]
    ]
    tools = [{"function": tool} for tool in call.body.get("tools", [])]
    chat = replace(call, body=call.body | {"messages": messages, "tools": tools})
    said = _answer(chat).body["choices"][0]["message"]
    calls = [
        {"type": "function_call", "call_id": c["id"], **c["function"]} for c in said.get("tool_calls", [])
    ]
    text = [{"type": "output_text", "text": said["content"], "annotations": []}]
    items = [
        {"type": "reasoning", "summary": []},
        *(calls or [{"type": "message", "role": "assistant", "content": text}]),
    ]
    output = [item | {"id": uuid4().hex, "status": "completed"} for item in items]
    return Response(
        {
            "id": uuid4().hex,
            "object": "response",
            "created_at": 1,
            "model": call.model,
            "status": "completed",
            "output": output,
        }
    )


def _answer(call):
    messages = call.body["messages"]
    offered = {tool["function"]["name"]: tool["function"] for tool in call.body.get("tools") or []}
    # ADK retells what another agent did as a message from the user.
    said = [n for n, m in enumerate(messages) if m["role"] == "user" and "For context" not in text_of(m)]
    text = text_of(messages[said[-1]])
    called = [c["function"]["name"] for m in messages[said[-1] :] for c in m.get("tool_calls") or []]
    result = text_of(messages[-1]) if messages[-1]["role"] == "tool" else None
    loan = {"loan_id": next(iter(re.findall(r"L-[\w-]+", text)), "")}
    if text.startswith("Recall"):
        return completion("You said: " + " / ".join(text_of(messages[n]) for n in said))
    if "refund" in offered and "waive_fee" not in offered and "refund" not in called:
        return calling(refund=loan)
    if text.startswith("Loop"):
        return calling(look_up=loan)
    if text.startswith("Crash") and (called or "at once" in text):
        return error(503, "The model is down")
    if call.model == "careful" and loan["loan_id"] and "waive_fee" not in called:
        if not called:
            return calling(look_up=loan)
        return calling(waive_fee=loan) if "$12" in result else completion("Sorry, I cannot waive that fee.")
    if result is not None or not loan["loan_id"]:
        return completion(f"The desk says: {result or 'hello'}")
    if text.startswith("Both"):
        return calling(look_up=loan, waive_fee=loan)
    if text.startswith("Delegate"):
        [argument] = offered["ask_billing"]["parameters"]["properties"]
        return calling(ask_billing={argument: f"Refund {loan['loan_id']}"})
    if text.startswith("Transfer"):
        name = next(name for name in offered if name.startswith("transfer_to"))
        return calling(**{name: {"agent_name": "billing"} if name == "transfer_to_agent" else {}})
    return calling(close_card=loan) if text.startswith("Close") else calling(waive_fee=loan)


def calling(**calls):
    listed = [
        {
            "id": uuid4().hex,
            "type": "function",
            "function": {"name": name, "arguments": json.dumps(arguments)},
        }
        for name, arguments in calls.items()
    ]
    return completion(None, "tool_calls", tool_calls=listed)


def text_of(message):
    content = message.get("content") or ""
    return content if isinstance(content, str) else "".join(part.get("text", "") for part in content)
