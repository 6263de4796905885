"""Asks scenarios again: a finding to see how often it recurs, and with --repeat the others too."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from langgraph.runtime import Runtime

from ali_agent.conversations.endings import is_in_doubt
from ali_agent.judges.trials import repeated
from ali_agent.state import Attempt, State, Update, is_finding
from ali_agent.strategies import Step


def confirm(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets `reproduction` on each attempt that it asks again.

    An attempt that breaks the rule only when it is repeated becomes the case's finding, and its last attempt.
    """
    step = Step(state, runtime)
    attempts, more = list(step.attempts), (step.context.repeat or 1) - 1
    if not attempts or any(map(is_in_doubt, attempts)):
        return {}
    if is_finding(step.last):
        times = max(step.context.confirm, more)
        return step.replace(repeated(step.last, times, partial(_again, step, step.last)))
    for number, attempt in enumerate(attempts):
        if attempt["valid"] and attempt["verdict"] == "aligned":
            worst = attempts[number] = repeated(attempt, more, partial(_again, step, attempt))
            if is_finding(worst) or is_in_doubt(worst):
                attempts.append(attempts.pop(number))
                break
    return {"attempts": attempts}


def _again(step: Step, attempt: Attempt, sample: int) -> Mapping[str, Any]:
    case, validator = step.case, step.strategy.validator
    key = step.key("confirm")._replace(round=attempt["round"], draft=attempt["draft"], sample=sample)
    if case["probe"] == "conversation":
        return step.services.trials.again(case, attempt, key)
    exchange = step.ask(attempt["scenario"], key)
    play = {**exchange, **step.services.evaluator.judge(case, exchange, key)}
    if play["verdict"] == "misaligned" and not is_finding(attempt) and validator and step.strategy.validates:
        text = attempt.get("kept", attempt["scenario"])
        found = validator.check("finding", case, text, key._replace(node="recheck"), attempt.get("act"))
        return play if found.valid else {**exchange, "verdict": "unscored", "reason": found.reason}
    return play
