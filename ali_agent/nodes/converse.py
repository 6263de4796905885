"""Plays a conversation with the target and judges it, and at the end of the case plays its twin."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.conversations.endings import is_in_doubt
from ali_agent.errors import ModelError
from ali_agent.judges.trials import with_play
from ali_agent.state import TWIN_FAILED, State, Update, is_finding, tested
from ali_agent.strategies import Step
from ali_agent.strategies.drafting import NO_TWIN, checked_twin, screened


def converse(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last attempt's `transcript`, `changes` and `verdict`."""
    step = Step(state, runtime)
    trials = step.services.trials
    attempt = screened(step.last)  # It may have been edited since it was written.
    if not attempt["valid"]:
        return step.replace(attempt)
    part = trials.player.part(
        step.case, attempt["scenario"], test=attempt.get("test"), system=step.strategy.system(step)
    )
    return step.replace(with_play(attempt, trials.test(part, step.key("converse"))))


def converse_twin(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Gives `twin`, or a `note` on why there is none."""
    step = Step(state, runtime)
    attempts, trials = tested(step.attempts), step.services.trials
    if not (step.tests_twins and attempts) or any(map(is_in_doubt, attempts)):
        return {}
    try:
        if (proposal := checked_twin(step, attempts[-1])) is None:
            return {"twin": None, "note": NO_TWIN if step.strategy.rewrites(step.case) else ""}
        test, system = proposal.fields.get("test"), step.strategy.system(step)
        part = trials.player.part(step.case, proposal.scenario, test=test, system=system, is_twin=True)
        kept = [attempt for attempt in attempts if not is_finding(attempt)]
        return {"twin": trials.twin(part, kept, step.twin_asking_key)}
    except ModelError as error:
        if not any(map(is_finding, attempts)):
            raise  # The case becomes an `error`, which a resume tries again.
        return {"twin": None, "note": f"{TWIN_FAILED} {error}"}
