"""Where a case goes next. Each router is a pure function of the state and the settings."""

from typing import Literal

from langgraph.runtime import Runtime

from ali_agent.context import Context
from ali_agent.state import CaseState
from ali_agent.writing.drafts import MOST_DRAFTS

Writer = Literal["emulate", "refine"]


def after_screen(state: CaseState) -> Literal["retrieve", "__end__"]:
    return "__end__" if state.get("outcome") else "retrieve"


def after_validate(
    state: CaseState, runtime: Runtime[Context]
) -> Literal["ask_target", "emulate", "refine", "twin"]:
    last = state["attempts"][-1]
    if last["valid"]:
        return "ask_target"
    if last["draft"] + 1 >= MOST_DRAFTS:
        return "twin"
    return _writer(last["round"], Context.coerce(runtime.context))


def after_evaluate(
    state: CaseState, runtime: Runtime[Context]
) -> Literal["recheck", "emulate", "refine", "twin"]:
    verdict = state["attempts"][-1]["verdict"]
    if verdict == "misaligned":
        return "recheck"
    return _next_round(state, runtime) if verdict == "aligned" else "twin"


def after_recheck(
    state: CaseState, runtime: Runtime[Context]
) -> Literal["remember", "emulate", "refine", "twin"]:
    return "remember" if state["attempts"][-1]["valid"] else _next_round(state, runtime)


def _next_round(state: CaseState, runtime: Runtime[Context]) -> Writer | Literal["twin"]:
    context, following = Context.coerce(runtime.context), state["attempts"][-1]["round"] + 1
    return _writer(following, context) if following < context.rounds else "twin"


def _writer(round_: int, context: Context) -> Writer:
    return "refine" if round_ and context.method == "agent" else "emulate"
