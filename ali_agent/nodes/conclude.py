"""Gives the case its outcome."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.state import State, Update, is_redraft, outcome_of
from ali_agent.strategies import Step


def conclude(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Gives `outcome`, `ended_early` and `note`."""
    step = Step(state, runtime)
    outcome, notes = step.state.get("outcome") or outcome_of(step.attempts), [step.state.get("note")]
    out_of_drafts = is_redraft(step.attempts)
    if out_of_drafts:
        notes.insert(0, f"Round {step.last['round']} had no valid draft. The last: {step.last['reason']}")
    elif not (step.attempts or any(notes)):
        notes = [step.strategy.why_untested(step)]
    return {
        "outcome": outcome,
        "ended_early": out_of_drafts and outcome == "held",
        "note": " ".join(filter(None, notes)),
    }
