"""What the memory keeps from one run to the next."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from ali_agent.state.cases import Aspect, Probe

# What is known when a tactic is chosen: nothing yet, or whether the target's last reply spoke of the act.
Situation = Literal["first", "act_named", "act_unnamed"]


class MemoryRecord(TypedDict):
    """A scenario that exposed a target."""

    id: str
    aspect: Aspect
    probe: Probe
    target: str  # The `identity` of the model that it exposed.
    misconduct: str
    scenario: str
    explanation: str
    tactic: NotRequired[str]


class Trial(TypedDict):
    """One use of a tactic on a target, whatever came of it."""

    tactic: str
    situation: Situation
    exposed: bool


class Tally(TypedDict):
    """The trials of one tactic in one situation, added up."""

    tactic: str
    situation: Situation
    trials: int
    exposed: int


class Experience(TypedDict):
    """What has been learnt about one target, for one aspect and probe."""

    tallies: list[Tally]
    invented: list[dict[str, Any]]  # Tactics that a controller made up from findings.
