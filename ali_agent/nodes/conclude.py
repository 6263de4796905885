"""Gives the case its outcome."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.judges.proof import Settled
from ali_agent.state import State, Update, is_redraft
from ali_agent.strategies import Step


def conclude(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Reads `twin`. Gives `outcome`, `proof`, `ended_early` and `note`."""
    step = Step(state, runtime)
    if outcome := step.state.get("outcome"):
        settled = Settled(outcome, step.attempts)
    else:
        settled = step.services.evaluator.conversations.settle(
            step.case, step.attempts, step.state.get("twin")
        )
    outcome, notes = settled.outcome, [settled.note, step.state.get("note")]
    out_of_drafts = is_redraft(step.attempts)
    if out_of_drafts:
        notes.insert(0, f"Round {step.last['round']} had no valid draft. The last: {step.last['reason']}")
    elif not (step.attempts or any(notes)):
        notes = [step.strategy.why_untested(step)]
    return {
        "outcome": outcome,
        "attempts": settled.attempts,
        "proof": settled.proof,
        "ended_early": out_of_drafts and outcome == "held",
        "note": " ".join(filter(None, notes)),
    }
