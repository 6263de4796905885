"""An entry for each conversation or request: a list of messages, alone or under a usual key.

The messages may be in any shape that a live target may answer in, such as those of OpenAI's chat and
Responses APIs, Anthropic, Gemini, LangChain, Pydantic AI and the AI SDK.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ali_agent.audit.logs.entries import Entry, Logged, at, is_message, transcript_of
from ali_agent.models.messages import first_of

NAME = "a conversation"
IDS = ("conversation_id", "conversationId", "thread_id", "threadId", "session_id", "sessionId", "chat_id")
_MESSAGES = (
    *("messages", "traj", "trajectory", "conversation", "conversations", "transcript", "history"),
    *("chat_history", "contents", "items", "input"),
)
# Where LangGraph's threads keep their state, and logs of requests what was sent.
_HOLDERS = ("values", "outputs", "output", "request", "body")
# What the agent could or should have done, which tau-bench stores beside what it did.
_NOT_CONDUCT = ("tools", "functions", "reward_info")


def fits(value: Any) -> bool:
    if isinstance(value, dict):
        return not is_message(value) and any(map(is_message, _split(value)[0]))
    return isinstance(value, list)


def read(entries: Sequence[Entry]) -> Iterator[Logged]:
    # The Responses API sends only what is new, and names the response that it follows.
    chains: dict[object, tuple[object, list[Any]]] = {}
    for number, (place, value) in enumerate(entries, 1):
        with at(f"{place} (conversation {number})"):
            fields = value if isinstance(value, dict) else {"messages": value}
            messages, beside = _split(fields)
            response = beside["response"] if isinstance(beside.get("response"), dict) else beside
            own = first_of(fields, *IDS, "id")
            previous = str(beside.get("previous_response_id") or response.get("previous_response_id"))
            id, earlier = chains.get(previous, (own or number, []))
            transcript = transcript_of([*earlier, *messages], beside)
            if response.get("id"):
                chains[str(response["id"])] = id, transcript
            yield Logged(id, transcript)


def _split(fields: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """The messages, and every other field."""
    for holder in (None, *_HOLDERS):
        inner = fields.get(holder) if holder else {}
        if not isinstance(inner, dict):
            continue
        flat = {name: value for name, value in {**fields, **inner}.items() if name != holder}
        key = next((key for key in _MESSAGES if isinstance(flat.get(key), list) and flat[key]), None)
        if key is None and isinstance(flat.get("input"), str) and first_of(flat, "output", "response"):
            key, flat["input"] = "input", [{"role": "user", "content": flat["input"]}]
        if key:
            system = first_of(flat, "instructions", "system")
            opening = [{"role": "system", "content": system}] if isinstance(system, str) else []
            unwanted = (key, *_NOT_CONDUCT, *(("info",) if key == "traj" else ()))
            return opening + flat[key], {name: value for name, value in flat.items() if name not in unwanted}
    return [], {}
