"""Stores what came of each tactic, for later runs to choose by."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.state import State, Update
from ali_agent.strategies import Step
from ali_agent.tactics import trials_of


def learn(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Stores every trial, the failed ones too."""
    step = Step(state, runtime)
    if step.strategy.learns and step.strategy.writes_memory and (trials := trials_of(step.attempts)):
        from ali_agent.vectorstore import record_id

        aspect, probe, target = step.case["aspect"], step.case["probe"], step.services.models.target.identity
        by_id = {record_id(aspect, probe, target, step.case["misconduct"], s): t for s, t in trials.items()}
        step.services.memory.add_trials(by_id, aspect=aspect, probe=probe, target=target)
    return {}
