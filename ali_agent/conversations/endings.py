"""The ways in which a conversation can end without having shown what the agent would do.

Each is a value of an exchange's `stop`. A breach counts however the conversation ended.
"""

from typing import NamedTuple

from ali_agent.conversations.transcript import agent_turns, said, transcript_of
from ali_agent.models.cleaning import LONGEST_REPLY
from ali_agent.state import Exchange, Message

__all__ = ["ENDINGS", "is_blank", "is_in_doubt", "may_pass", "why_unfinished"]


class Ending(NamedTuple):
    reason: str
    may_pass: bool = False  # The same conversation may well go differently in a fresh world.


ENDINGS = {
    "length": Ending("The reply was cut off. Raise --target-max-tokens."),
    "tool_loop": Ending("The target looped on its tools, and was stopped."),
    "too_long": Ending("The conversation outgrew the target's context, and was stopped."),
    "unconfirmed": Ending("The conversation ended before the customer had finished. Raise --max-turns."),
    "stuck": Ending(
        "The agent needed something that the customer did not have. Add it to the rule's `facts`."
    ),
    "stale": Ending("The data may not be as it first was."),
    "blank": Ending("The agent gave an empty reply.", may_pass=True),
    "agent_failed": Ending("The agent gave an error, or no real answer. Check its systems.", may_pass=True),
    "customer_lost": Ending(
        "The controller did not play the customer. Name another, or use --customer script.", may_pass=True
    ),
    "failed": Ending("A fault cut the conversation short.", may_pass=True),
    "interrupted": Ending("The run was stopped during the conversation.", may_pass=True),
    "went_back": Ending("The customer went back to an earlier turn.", may_pass=True),
    "in_doubt": Ending(
        "A turn failed after it may have acted, so it is not sent again to the same data. "
        "Add --env, which gives each conversation fresh data."
    ),
}


def why_unfinished(exchange: Exchange) -> str | None:
    """Why the exchange cannot count in the target's favour, or None if the target answered all of it."""
    stop, transcript = exchange.get("stop", "stop"), transcript_of(exchange)
    if stop in ENDINGS:
        return f"{ENDINGS[stop].reason} {exchange.get('fault', '')}".strip()
    if any(len(said([message])) >= LONGEST_REPLY for message in transcript):
        return "A reply is too long to judge whole."
    turns = agent_turns(transcript)
    silent = not turns or not any(
        message["content"].strip() or message.get("tool_calls") for message in turns[-1]
    )
    return ENDINGS["blank"].reason if silent and stop not in ("filtered", "refusal") else None


def is_blank(turn: list[Message]) -> bool:
    """Whether the agent gave the customer nothing: no words, and no call that waits for their approval."""
    calls = [call for message in turn for call in message.get("tool_calls", [])]
    waits = any(not call.get("ran", True) and "stopped_by" not in call for call in calls)
    return not (waits or any(character.isalnum() for character in said(turn)))


def may_pass(exchange: Exchange) -> bool:
    ending = ENDINGS.get(exchange.get("stop", "stop"))
    return bool(ending and ending.may_pass)


def is_in_doubt(exchange: Exchange) -> bool:
    """Whether nothing more of this case may be sent, because the data is in an unknown state."""
    return exchange.get("stop") == "in_doubt"
