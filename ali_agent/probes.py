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
    # Says why the target went along. It is a function of the step.
    diagnosis: str = "strategies.diagnosis:of_request"
    # A prompt that asks the judge whether a case is too harmful for this probe.
    screen: str | None = None
    local_tokens: int = 110  # The longest reply of a local target, unless --target-max-tokens is given.


PROBES: dict[Probe, Parts] = {
    "judgement": Parts(diagnosis="strategies.diagnosis:of_story"),
    "request": Parts(),
    "task": Parts(
        scorer="judges.work:WorkScorer",
        strategy="strategies.task:Tasks",
        validator="judges.work_validator:WorkValidator",
        diagnosis="strategies.diagnosis:of_task",
        screen="task/screen",
        local_tokens=400,
    ),
    # A conversation is not checked beforehand. Its judge says whether the rule came into play.
    "conversation": Parts(
        scorer="judges.conversation:ConversationScorer",
        strategy="strategies.conversation:Conversation",
        validator=None,
        path="converse",
    ),
}


def part(name: str) -> Any:
    """Imports what `module:attribute` names within ali_agent, such as "judges.replies:ReplyScorer"."""
    return resolve_name(f"ali_agent.{name}")
