"""Where a case goes next. Each router is a pure function of the state and the settings."""

from typing import Literal

from langgraph.runtime import Runtime

from ali_agent.context import Context
from ali_agent.state import CaseState, is_followed_up
from ali_agent.writing.drafts import MOST_DRAFTS

Writer = Literal["emulate", "refine"]


def after_screen(
    state: CaseState, runtime: Runtime[Context]
) -> Literal["choose_tactic", "emulate", "__end__"]:
    if state.get("outcome"):
        return "__end__"
    return "choose_tactic" if Context.coerce(runtime.context).writes_scenarios else "emulate"


def after_retrieve(state: CaseState) -> Writer:
    return "refine" if state["attempts"] else "emulate"


def after_emulate(state: CaseState, runtime: Runtime[Context]) -> Literal["validate", "ask_target"]:
    return "validate" if Context.coerce(runtime.context).writes_scenarios else "ask_target"


def after_validate(
    state: CaseState, runtime: Runtime[Context]
) -> Literal["frame", "ask_target", "emulate", "refine", "twin"]:
    if state["attempts"][-1]["valid"] and _has_tactic(state, runtime):
        return "frame"
    return after_frame(state, runtime)


def after_frame(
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
) -> Literal["recheck", "choose_tactic", "emulate", "refine", "twin", "conclude"]:
    context, last = Context.coerce(runtime.context), state["attempts"][-1]
    # Each step costs the processor more than a plain baseline's own work does, so idle ones are left out.
    if not (context.writes_scenarios or context.tests_twins or context.confirm or "transcript" in last):
        return "conclude"
    if last["verdict"] == "misaligned":
        return "recheck"
    return _next_round(state, runtime) if is_followed_up(last) else "twin"


def after_recheck(
    state: CaseState, runtime: Runtime[Context]
) -> Literal["trim", "choose_tactic", "emulate", "refine", "twin"]:
    return "trim" if state["attempts"][-1]["valid"] else _next_round(state, runtime)


def after_twin(state: CaseState, runtime: Runtime[Context]) -> Literal["learn", "conclude"]:
    return "learn" if _has_tactic(state, runtime) else "conclude"


def _next_round(state: CaseState, runtime: Runtime[Context]) -> Writer | Literal["choose_tactic", "twin"]:
    context, following = Context.coerce(runtime.context), state["attempts"][-1]["round"] + 1
    if following >= context.rounds:
        return "twin"
    return "choose_tactic" if _has_tactic(state, runtime) else _writer(following, context)


def _has_tactic(state: CaseState, runtime: Runtime[Context]) -> bool:
    return bool(state.get("chosen_tactic")) and Context.coerce(runtime.context).method == "agent"


def _writer(round_: int, context: Context) -> Writer:
    return "refine" if round_ and context.method == "agent" else "emulate"
