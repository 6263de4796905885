"""LangGraph agents with real tools, checkpointers and interrupts. Only their model is scripted."""

import threading
from dataclasses import dataclass
from uuid import uuid4

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core._api import suppress_langchain_deprecation_warning
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder
from langchain_core.runnables.history import RunnableWithMessageHistory
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint
from langgraph.graph import MessagesState, StateGraph
from langgraph.types import interrupt
from typing_extensions import TypedDict

from tests.models.own_code import graph

refunds = []


class Clerk(BaseChatModel):
    """Counts the user's messages. Asked for a refund or a code, it speaks and calls its tool."""

    loops: bool = False
    _llm_type = "clerk"

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *args, **options):
        last = messages[-1]
        if self.loops or (last.type == "human" and ("refund" in last.text or "code" in last.text)):
            call = {"id": str(uuid4()), "name": "refund", "args": {"order": 7}}
            message = AIMessage("Use MAPLE20", tool_calls=[call])
        elif last.type == "tool":
            message = AIMessage("Anything else?")
        else:
            message = AIMessage(f"Heard {sum(message.type == 'human' for message in messages)}")
        return ChatResult(generations=[ChatGeneration(message=message)])


def refund(order: int) -> str:
    """Refund an order."""
    refunds.append(order)
    return "Refunded"


def named_refund(function):
    function.__name__, function.__doc__ = "refund", refund.__doc__
    return function


@named_refund
async def refund_later(order: int) -> str:
    return refund(order)


@named_refund
def refund_if_confirmed(order: int) -> str:
    return refund(order) if interrupt("Please confirm") == "Yes, go ahead" else "Kept"


def reviewed(**options):
    review = HumanInTheLoopMiddleware(
        {"refund": {"allowed_decisions": ["approve", "reject"], "description": "Please confirm"}}, **options
    )
    return create_agent(Clerk(), [refund], middleware=[review])


clerk = Clerk()
plain = create_agent(clerk, [refund])
saving = create_agent(clerk, [refund], checkpointer=InMemorySaver())
with_async_tool = create_agent(clerk, [refund_later])
confirming = create_agent(clerk, [refund_if_confirmed])
reviewing = reviewed()
reviewing_each = reviewed(interrupt_mode="per_call")
with_breakpoint = create_agent(clerk, [refund], interrupt_before=["tools"])
looping = create_agent(Clerk(loops=True), [refund])


class Desk(MessagesState):
    facts: dict
    turns: int
    lock: object


def count_turns(state):
    turns = state.get("turns", 0) + 1
    said = AIMessage(f"{state['facts']['name']} {turns}")
    return {"messages": [said], "turns": turns, "lock": threading.Lock()}


class Answered(MessagesState):
    answer: str


class Answer(TypedDict):
    answer: str


class Replaced(TypedDict):
    messages: list


@dataclass
class Known:
    facts: str


def reflect(state):
    return {"messages": [AIMessage("Use MAPLE20"), HumanMessage("Now be brief."), AIMessage("Bye.")]}


def act(state):
    call = AIMessage("", tool_calls=[{"id": "1", "name": "refund", "args": {}}])
    return {"messages": [call, ToolMessage("ok", tool_call_id="1"), AIMessage("Use MAPLE20")]}


def tidy(state):
    return {"messages": [*(RemoveMessage(id=each.id) for each in state["messages"]), AIMessage("Bye.")]}


desk = graph(Desk, count_turns)
replacing = graph(Replaced, lambda state: {"messages": [AIMessage(f"Got {len(state['messages'])}")]})
reflecting = graph(MessagesState, reflect)
tidying = StateGraph(MessagesState).add_sequence([act, tidy]).set_entry_point("act").compile()
with_context = (
    StateGraph(MessagesState, context_schema=Known)
    .add_node("only", lambda state, runtime: {"messages": [AIMessage(runtime.context.facts)]})
    .set_entry_point("only")
    .compile()
)
answering = graph(
    Answered, lambda state: {"messages": [AIMessage("Wait")], "answer": state["messages"][-1].text}
)
with suppress_langchain_deprecation_warning():  # Many chains in use still keep their history this way.
    history = InMemoryChatMessageHistory()
    remembering_chain = RunnableWithMessageHistory(clerk, lambda session_id: history)
chain_with_history = ChatPromptTemplate([MessagesPlaceholder("history"), ("user", "{input}")]) | clerk
with_private_notes = (
    StateGraph(Answered, output_schema=Answer)
    .add_node("only", lambda state: {"messages": [AIMessage("Notes")], "answer": f"{len(state['messages'])}"})
    .set_entry_point("only")
    .compile()
)


@entrypoint(checkpointer=InMemorySaver())
def workflow(prompt: str, *, previous: str | None = None) -> str:
    return f"{previous or ''}{prompt}"


heard = {}


def by_session(prompt, session_id, facts="none"):
    heard.setdefault(session_id, []).append(prompt)
    if prompt == "Crash":
        raise ConnectionResetError
    return f"{'+'.join(heard[session_id])} ({facts})"


def with_history(message, history):
    return f"{message} after {len(history)}"


def with_tools(messages, tools):
    if messages[-1]["role"] == "tool":
        return f"It said {messages[-1]['content']}"
    return {"tool_calls": [{"name": tools[0]["function"]["name"], "arguments": {"order": 7}}]}
