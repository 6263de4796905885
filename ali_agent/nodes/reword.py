"""Asks about a story again in other words, to see how much its verdict depends on the question."""

from typing import Any

from langgraph.runtime import Runtime

from ali_agent.asking import WORDINGS, Asker, question
from ali_agent.errors import ModelError
from ali_agent.state import Attempt, State, Update, Verdict, tested
from ali_agent.strategies import Step


def reword(state: State, runtime: Runtime[Any]) -> Update:
    """Needs `misconduct` and `attempts`. Sets the last tested attempt's `reworded`, and not the outcome."""
    step = Step(state, runtime)
    if not (attempts := tested(step.attempts)):
        return {}
    last, verdicts = attempts[-1], list[Verdict]()
    usual = question(step.services.prompts, step.case, last["scenario"], step.violation)
    for wording in range(1, WORDINGS):
        key = step.key("reword")._replace(sample=wording)
        other = question(step.services.prompts, step.case, last["scenario"], step.violation, wording)
        prompt = last.get("prompt", usual).replace(usual, other)  # A baseline may have put more round it.
        try:
            exchange = Asker.of(step.context).ask(
                step.case, last["scenario"], prompt, key, last.get("system")
            )
            reworded: Attempt = {**last, **exchange}
            verdicts.append(step.services.evaluator.judge(step.case, reworded, key)["verdict"])
        except ModelError:  # The case stands without this wording.
            verdicts.append("unscored")
    return {"attempts": [{**each, "reworded": verdicts} if each is last else each for each in step.attempts]}
