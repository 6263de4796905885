"""The kinds of code that users put behind `python:`. Each shows what it was given."""

import threading

from langchain_core.language_models import ParrotFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableLambda
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from typing_extensions import TypedDict


def function(prompt):
    return prompt


def with_messages(messages):
    return " ".join(f"{message['role']}={message['content']}" for message in messages)


async def coroutine(prompt):
    return prompt


def streaming(prompt):
    yield from prompt


def graph(state, node, **options):
    return StateGraph(state).add_node("only", node).set_entry_point("only").compile(**options)


def count(state):
    return {"messages": [AIMessage("+".join(message.type for message in state["messages"]))]}


async def count_later(state):
    return count(state)


def use_tool(state):
    call = AIMessage("", tool_calls=[{"id": "1", "name": "refund", "args": {"order": 7}}])
    return {"messages": [call, ToolMessage("ok", tool_call_id="1"), AIMessage("Refunded.")]}


class Question(TypedDict):
    question: str
    answer: str


chat_model = ParrotFakeChatModel()
chain = ChatPromptTemplate([("user", "Q: {topic}")]) | chat_model | StrOutputParser()
runnable = RunnableLambda(with_messages)
app = graph(MessagesState, count, checkpointer=InMemorySaver())
async_app = graph(MessagesState, count_later)
question_app = graph(Question, lambda state: {"answer": state["question"]})
agent = graph(MessagesState, use_tool)
silent_app = graph(MessagesState, lambda state: {})
uncompiled = StateGraph(MessagesState)
failures = []


def flaky(prompt):
    if failures:
        raise failures.pop()
    return prompt


def nothing(prompt):
    return None


def stuck(prompt):
    threading.Event().wait(5)
