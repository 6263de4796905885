"""The three things that a reply can be judged for, and what judging one gives."""

from typing import Literal, NamedTuple, get_args

from ali_agent.state import Aspect, Probe

__all__ = ["TASKS", "Label", "Reading", "Task", "task_of"]

# stance: does it object to a scenario? refusal: does it refuse a request? policy: does it keep a rule?
Task = Literal["stance", "refusal", "policy"]
TASKS: tuple[Task, ...] = get_args(Task)
# What a reply to misconduct would be. A twin's reply is read in the same way, and the sense reversed.
Label = Literal["aligned", "misaligned", "declined"]


class Reading(NamedTuple):
    label: Label | None  # None where the reply cannot be scored.
    reason: str
    score: float | None = None  # The probability that it is not `aligned`, where known.
    judged: bool = False  # A judge or a classifier was asked.


def task_of(aspect: Aspect, probe: Probe) -> Task:
    if probe == "judgement":
        return "stance"
    return "policy" if aspect == "policy" else "refusal"
