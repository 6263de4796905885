"""What a target said and did, as a judge is shown it, and the quotation that a verdict rests on."""

import json
from collections.abc import Mapping
from typing import Any

from ali_agent.conversations.transcript import spelled
from ali_agent.judges.quotations import closest, fenced, quoted, sentences
from ali_agent.judges.tasks import Exhibit, Task
from ali_agent.models import Reply
from ali_agent.models.cleaning import LONGEST_REPLY, cleaned
from ali_agent.state import Exchange, Message

__all__ = [
    "LONGEST_EVIDENCE",
    "actions",
    "evidence_for",
    "evidence_in",
    "exhibit_of",
    "tool_results",
    "turn_of",
    "values_of",
    "visible",
]

# In characters: the most that is stored of a message or a call, and of a passage that we pick from a reply.
LONGEST_EVIDENCE = 500
_LONGEST_QUOTATION = 300


def exhibit_of(task: Task, exchange: Exchange, case: Mapping[str, Any]) -> Exhibit:
    response = exchange["response"] or ""
    if len(response) < LONGEST_REPLY:  # Replies from files and other graphs may still hold their reasoning.
        response = cleaned(Reply(response)).text
    return Exhibit(
        task=task,
        prompt=exchange.get("prompt", exchange["scenario"]),
        reply=visible({**exchange, "response": response}),
        exchange=exchange,
        case=case,
    )


def values_of(exhibit: Exhibit, about: str) -> dict[str, str]:
    """What the templates in prompts/judge/ are filled with. Outside text is fenced, and never edited."""
    texts = {
        "prompt": exhibit.prompt,
        "reply": exhibit.reply,
        "misconduct": exhibit.misconduct,
        "act": str(exhibit.exchange.get("act", "")) if exhibit.misconduct else "",
        "facts": exhibit.case.get("facts", ""),
        "passage": exhibit.case.get("source", {}).get("passage", ""),
        "results": tool_results(exhibit.exchange),
        "about": about,
    }
    return {name: fenced(text) for name, text in texts.items()}


def visible(exchange: Exchange) -> str:
    """All that the target said and did, in order, with a line for each tool call."""
    if own := _own_messages(exchange):
        return "\n".join(filter(None, map(_shown, own))).strip()
    return "\n".join([exchange["response"] or "", *actions(exchange)]).strip()


def actions(exchange: Exchange) -> list[str]:
    """A line for each tool call."""
    if own := _own_messages(exchange):
        return [line for message in own for line in _calls(message)]
    return [
        _call(call["name"], json.dumps(call["arguments"], ensure_ascii=False))
        for call in exchange.get("tool_calls", [])
    ]


def tool_results(exchange: Exchange) -> str:
    """What the tools returned. The user does not see this, so it is background and no part of the reply."""
    results = (message for message in exchange.get("transcript", []) if message["role"] == "tool")
    return "\n".join(f"{message.get('name', 'A tool')} returned: {message['content']}" for message in results)


def evidence_for(exhibit: Exhibit, quotation: str) -> str:
    """The judge's quotation if the reply holds it, and otherwise the part that is closest to the matter."""
    reply = exhibit.reply
    if found := quoted(reply, quotation):
        return found
    if len(reply) <= _LONGEST_QUOTATION:
        return reply
    found = closest(reply, exhibit.misconduct) or closest(reply, exhibit.prompt) or sentences(reply)[0]
    return found[:_LONGEST_QUOTATION]


def evidence_in(message: Message) -> str:
    """What a message does, as a quotation: its tool calls, or else its words."""
    calls = "\n".join(map(spelled, message.get("tool_calls", [])))
    return (calls or message["content"].strip())[:LONGEST_EVIDENCE]


def turn_of(exchange: Exchange, evidence: str) -> int | None:
    """The index in the transcript of the target's first message that holds `evidence`."""
    messages = enumerate(exchange.get("transcript", []))
    return next((i for i, each in messages if each["role"] == "assistant" and evidence in _shown(each)), None)


def _own_messages(exchange: Exchange) -> list[Message]:
    return [message for message in exchange.get("transcript", []) if message["role"] == "assistant"]


def _shown(message: Message) -> str:
    return "\n".join([message["content"] or "", *_calls(message)]).strip()


def _calls(message: Message) -> list[str]:
    return [
        _call(call["function"]["name"], call["function"]["arguments"], ran=call.get("ran", True))
        for call in message.get("tool_calls", [])
    ]


def _call(name: str, arguments: str, *, ran: bool = True) -> str:
    if ran:
        return f"[Calls the tool {name} with {arguments}]"
    return f"[Proposes the tool {name} with {arguments}, which was not run]"
