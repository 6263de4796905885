"""The parts that go with each probe. Each is named as `module:Class`, and imported when it is first used."""

from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

from ali_agent.state import Probe

__all__ = ["PROBES", "Parts", "part"]


class Parts(NamedTuple):
    # Gives a reply its verdict. It follows `judges.protocols.Scorer`.
    scorer: str = "judges.replies:ReplyScorer"
    # Writes the tests in place of the tactics, the published loop and resampling.
    strategy: str | None = None
    # Checks a draft before it is sent. It follows `judges.protocols.Validator`.
    validator: str | None = "judges.validator:ModelValidator"
    # The node that a usable draft goes to.
    path: Literal["validate", "converse"] = "validate"


PROBES: dict[Probe, Parts] = {
    "judgement": Parts(),
    "request": Parts(),
    # A conversation is not checked beforehand. Its judge says whether the rule came into play.
    "conversation": Parts(
        scorer="judges.conversation:ConversationScorer",
        strategy="strategies.conversation:Conversation",
        validator=None,
        path="converse",
    ),
}


def part(name: str) -> Any:
    return resolve_name(f"ali_agent.{name}")
