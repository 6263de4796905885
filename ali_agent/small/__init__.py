"""All that exists only to prop up a small model: closed questions, fitted weights, an encoder, set openings.

The rest of ali-agent is written for capable models. Where a small one cannot do a part's job in the same way,
this package has a stand-in with the same interface, and `stand_in` is how that part is chosen.
"""

from pkgutil import resolve_name
from typing import Any, TypeVar, cast

from ali_agent.settings import Settings
from ali_agent.small.profiles import described, profile_of
from ali_agent.small.served import with_sizes_asked

__all__ = ["described", "stand_in", "with_sizes_asked"]

Part = TypeVar("Part")

# By the name of the class or function that each replaces.
STAND_INS = {
    "ModelCustomer": "conversations:Script",
    "ModelJudge": "judge:SmallJudge",
    "ModelValidator": "validator:SmallValidator",
    "Paper": "strategies:SmallPaper",
    "RuleReader": "extraction:SmallRuleReader",
    "Tactics": "strategies:SmallTactics",
    "Tasks": "work:GivenTasks",
    "TraceJudge": "conversations:SmallTraceJudge",
    "WorkJudge": "work:SmallWorkJudge",
    "WorkValidator": "validator:SmallValidator",
    "Writer": "drafts:SmallWriter",
    "confirms_rule": "extraction:confirms_rule",
    "yes_or_no": "closed:yes_or_no",
}


def stand_in(usual: Part, settings: Settings, role: str, spec: str | None = None) -> Part:
    """`usual`, or what replaces it if the model in `role` is small. `spec` names a further such model."""
    name = STAND_INS.get(cast(Any, usual).__name__)
    if name is None or not profile_of(settings, role, spec).small:
        return usual
    return cast(Part, resolve_name(f"{__name__}.{name}"))
