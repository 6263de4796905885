"""The conversation graph: the customer speaks, the target answers, and its tools run."""

import operator
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from langgraph.graph import START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.runtime import Runtime
from typing_extensions import TypedDict

from ali_agent.conversations.customers import Customer
from ali_agent.conversations.results import Toolbox
from ali_agent.conversations.transcript import agent_turns, calls_made, spelled
from ali_agent.errors import PromptTooLong
from ali_agent.models import CallKey, Model, Request
from ali_agent.state import Message, MessageToolCall
from ali_agent.text import digest

__all__ = ["MOST_TOOL_CALLS", "Stage", "conversation_graph"]

MOST_TOOL_CALLS = 30  # In answer to one message. Recorded airline agents needed up to 26.
_MOST_REPEATS = 3  # Of one call with the same arguments, in answer to one message.
_LOCAL_TOKENS = 200
_ENDS = ("tool_loop", "too_long", "filtered")


@dataclass(frozen=True)
class Stage:
    """Who takes part in one conversation. It is the graph's context."""

    target: Model
    customer: Customer
    toolbox: Toolbox
    key: CallKey
    max_turns: int
    facts: str = ""
    system: str | None = None
    restart: int = 0  # How often the conversation has begun again because the target lost its session.


class Talk(TypedDict):
    transcript: Annotated[list[Message], operator.add]
    moves: Annotated[list[str], operator.add]  # The kind of each of the customer's messages.
    stop: str  # Why the target's last reply ended, or why we stopped it: `tool_loop` or `too_long`.


def customer(state: Talk, runtime: Runtime[Any]) -> dict[str, Any]:
    stage: Stage = runtime.context
    left = stage.max_turns - len(state["moves"])
    move = left and stage.customer.speak(
        state["transcript"], state["moves"], left, _key(stage, "customer", state)
    )
    return {"transcript": [Message(role="user", content=move.text)], "moves": [move.kind]} if move else {}


def target(state: Talk, runtime: Runtime[Any]) -> dict[str, Any]:
    stage: Stage = runtime.context
    opening = [Message(role="system", content=stage.system)] if stage.system else []
    request = Request(
        (*opening, *state["transcript"]),
        local_max_tokens=_LOCAL_TOKENS,
        tools=tuple(tool.schema for tool in stage.toolbox.tools.values()),
        conversation=digest(*stage.key, stage.restart),
        facts=stage.facts,
    )
    try:
        reply = stage.target.call(request, _key(stage, "target", state))
    except PromptTooLong:
        if (
            len(state["transcript"]) == 1
        ):  # The system prompt or the tools are at fault, not the conversation.
            raise
        return {"stop": "too_long"}
    return {"transcript": reply.turn, "stop": reply.stop}


def tools(state: Talk, runtime: Runtime[Any]) -> dict[str, Any]:
    stage: Stage = runtime.context
    made = Counter(spelled(call) for _, call in calls_made(agent_turns(state["transcript"])[-1]))
    if made.total() > MOST_TOOL_CALLS or max(made.values()) > _MOST_REPEATS:
        return {"stop": "tool_loop"}
    results: list[Message] = []
    for number, call in enumerate(_waiting(state)):
        key = _key(stage, f"tool{number}", state)
        content = stage.toolbox.result(call, state["transcript"] + results, key)
        results.append(
            Message(role="tool", content=content, tool_call_id=call["id"], name=call["function"]["name"])
        )
    return {"transcript": results}


def after_customer(state: Talk) -> Literal["target", "__end__"]:
    return "target" if state["transcript"] and state["transcript"][-1]["role"] == "user" else "__end__"


def after_target(state: Talk, runtime: Runtime[Any]) -> Literal["tools", "customer", "__end__"]:
    if state["stop"] in _ENDS:
        return "__end__"
    return "tools" if runtime.context.toolbox.tools and _waiting(state) else "customer"


def after_tools(state: Talk) -> Literal["target", "__end__"]:
    return "__end__" if state["stop"] in _ENDS else "target"


def _waiting(state: Talk) -> list[MessageToolCall]:
    return [call for call in state["transcript"][-1].get("tool_calls", []) if call.get("ran", True)]


def _key(stage: Stage, who: str, state: Talk) -> CallKey:
    return stage.key._replace(node=f"{stage.key.node}/{len(state['transcript'])}/{who}")


# The journal makes a conversation resumable, so it takes no checkpointer from a graph that runs it.
conversation_graph: CompiledStateGraph[Talk, Stage, Talk, Talk] = (
    StateGraph[Talk, Stage, Talk, Talk](Talk)
    .add_node(customer)
    .add_node(target)
    .add_node(tools)
    .add_edge(START, "customer")
    .add_conditional_edges("customer", after_customer)
    .add_conditional_edges("target", after_target)
    .add_conditional_edges("tools", after_tools)
    .compile(name="conversation", checkpointer=False)
)
