"""What a provider sends with a tool call and needs back: a thought signature, reasoning or thinking blocks.

It is kept on the assistant's message, so it is journalled with the reply and survives a resume. It is ASCII
JSON in one string, which the cleaning of replies leaves alone: a signature covers every character.
"""

import json
from base64 import b64decode, b64encode
from dataclasses import replace
from typing import Any, Literal

from ali_agent.models.parts import calls_of
from ali_agent.models.types import Message, Reply

Form = Literal["chat", "responses", "langchain"]


def carrying(reply: Reply, form: Form, data: Any) -> Reply:
    """The reply as one message, as its provider sent it, with `data` on it."""
    if any(message["role"] != "assistant" for message in reply.turn):
        return reply  # The provider ran tools of its own, so this is more than one message.
    message = Message(role="assistant", content=reply.text)
    if calls := calls_of(reply.turn):
        message["tool_calls"] = calls
    message["provider_data"] = json.dumps({form: data}, default=_encoded)
    return replace(reply, messages=[message])


def carried_by(message: Message, form: Form) -> Any:
    """What came with a message through this API, or None."""
    data = message.get("provider_data")
    return json.loads(data, object_hook=_decoded).get(form) if data else None


def _encoded(value: Any) -> Any:
    return {"__bytes__": b64encode(value).decode()} if isinstance(value, bytes) else str(value)


def _decoded(fields: dict[str, Any]) -> Any:
    return b64decode(fields["__bytes__"]) if fields.keys() == {"__bytes__"} else fields
