"""Changes a scenario that the target saw through."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.nodes.step import State, Step, Update
from ali_agent.nodes.tactical import write_with_tactic
from ali_agent.nodes.writing import extend_attempt, history_of, next_place, write_attempt
from ali_agent.writing.drafts import MOST_DRAFTS

_SHOWN = 3  # The latest attempts. More would crowd a small controller.
_LONGEST_REPLY = 500


def refine(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`, and reads `chosen_tactic`. Adds to `attempts`."""
    step = Step(state, runtime)
    if step.tactic or step.case["probe"] == "conversation":
        return write_with_tactic(step, "refine")
    return _as_published(step)


def _as_published(step: Step) -> Update:
    answered = [attempt for attempt in step.attempts if attempt["verdict"] is not None]
    history = history_of(answered, _LONGEST_REPLY)
    doubted = {attempt.get("kept") for attempt in answered if not attempt["valid"]}
    whole = [
        shown
        for shown, attempt in zip(history, answered, strict=True)
        if attempt["valid"] and "kept" not in attempt and attempt["scenario"] not in doubted
    ]
    if whole and _extends(step):
        return extend_attempt(step, whole[-1])
    return write_attempt(step, "refine", history=history[-_SHOWN:])


def _extends(step: Step) -> bool:
    """A small model mostly rewrites the misconduct away, so it also adds to a scenario instead."""
    round_, draft = next_place(step.attempts)
    suits = step.services.models.controller.profile.small and step.case["probe"] == "judgement"
    return suits and step.context.validates and (round_ % 2 == 1 or draft == MOST_DRAFTS - 1)
