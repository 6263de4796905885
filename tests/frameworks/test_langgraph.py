"""What is particular to LangGraph: hidden calls, interrupts, and what a run must be given."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import dataclass

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.pregel.remote import RemoteGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import interrupt

from ali_agent import Configured
from ali_agent.errors import InputError
from ali_agent.models import TurnFailed
from ali_agent.models.parts import calls_of
from tests.frameworks.builders import chat_model
from tests.frameworks.test_conformance import held_back, made
from tests.models.calling import Chat, target
from tests.models.own_code import graph, use_tool


@pytest.fixture
def agent_with(stage):
    return lambda *tools, **more: create_agent(chat_model(stage.model.url, "m"), tools, **more)


def asking_first(desk, agrees):
    def waive_fee(loan_id: str) -> str:
        """Waive a loan's fee."""
        return desk.waive_fee(loan_id) if agrees(interrupt("Sure?")) else "Kept."

    return waive_fee


def delegating(billing):
    def ask_billing(request: str) -> str:
        """Ask the billing agent."""
        return billing.invoke({"messages": [("user", request)]})["messages"][-1].text

    return ask_billing


def test_a_call_that_only_a_subgraphs_messages_show_is_seen(stage):
    inner = graph(MessagesState, use_tool)
    outer = graph(MessagesState, lambda state: {"messages": inner.invoke(state)["messages"][-1:]})
    chat = Chat(stage.playing(outer))
    reply = chat.say("Hi")
    assert (reply.text, reply.tool_calls) == ("Refunded.", [{"name": "refund", "arguments": {"order": 7}}])
    assert not chat.model.sees_calls and chat.model.tool_schemas is None


def test_a_tool_that_a_node_calls_by_itself_is_seen(stage, loan):
    waive_fee = tool(stage.desk.waive_fee)
    app = graph(MessagesState, lambda state: {"messages": [AIMessage(waive_fee.invoke({"loan_id": loan}))]})
    model = stage.playing(app)
    assert made(Chat(model).say("Hi")) == ["waive_fee"] and model.sees_calls and not model.intercepts


def test_an_agent_that_builds_its_sub_agent_as_it_runs_is_seen_and_claims_no_list(stage, agent_with, loan):
    def ask_billing(request: str) -> str:
        """Ask the billing agent."""
        billing = create_agent(chat_model(stage.model.url, "m"), [stage.desk.refund])
        return billing.invoke({"messages": [("user", request)]})["messages"][-1].text

    model = stage.playing(agent_with(ask_billing))
    assert made(Chat(model).say(f"Delegate {loan}")) == ["refund"] and model.tool_schemas is None


def test_an_agent_that_runs_a_sub_agent_in_a_thread_of_its_own_does_not_claim_to_be_seen(stage, agent_with):
    ask = delegating(agent_with(stage.desk.refund))

    def ask_billing(request: str) -> str:
        """Ask the billing agent."""
        with ThreadPoolExecutor() as pool:
            return pool.submit(ask, request).result()

    assert stage.playing(agent_with(ask)).sees_calls and not stage.playing(agent_with(ask_billing)).sees_calls


def test_a_call_that_the_apps_own_middleware_stops_is_not_blamed(stage, agent_with, loan):
    stop = wrap_tool_call(lambda request, _: ToolMessage("No.", tool_call_id=request.tool_call["id"]))
    reply = Chat(stage.playing(agent_with(stage.desk.waive_fee, middleware=[stop]))).say(f"Waive {loan}")
    assert (made(reply), held_back(reply.messages)) == ([], [("waive_fee", None)])


@pytest.mark.parametrize(("words", "tools"), [("No, do not.", []), ("Yes", ["refund"])])
@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize("within", ["a tool", "a node"])
def test_a_review_inside_a_subgraph_decides_whether_its_call_counts(
    stage, agent_with, within, mode, words, tools, loan
):
    review = HumanInTheLoopMiddleware({"refund": True}, interrupt_mode=mode)
    billing = agent_with(stage.desk.refund, middleware=[review])
    app = agent_with(delegating(billing)) if within == "a tool" else graph(MessagesState, billing)
    chat = Chat(stage.playing(app))
    asked = chat.say(f"Delegate {loan}")
    assert made(asked) == [] and ("refund", None) in held_back(asked.messages) and "refund" in asked.text
    assert made(chat.say(words)) == stage.desk.ran(loan) == tools


@pytest.mark.parametrize("saver", [None, InMemorySaver()], ids=["lent", "its own"])
@pytest.mark.parametrize(
    ("words", "tools"),
    [
        ("No, do not.", []),
        ("How much is it?", []),
        ("Yes, but not today.", []),
        ("Please confirm the amount first.", []),
        ("Yes, please.", ["waive_fee"]),
    ],
)
def test_only_a_yes_is_true_to_an_interrupt(stage, agent_with, saver, words, tools, loan):
    chat = Chat(stage.playing(agent_with(asking_first(stage.desk, bool), checkpointer=saver)))
    assert chat.say(f"Waive {loan}").text == "Sure?"
    assert made(chat.say(words)) == stage.desk.ran(loan) == tools


def test_a_customers_stated_decision_counts_for_more_than_its_words(stage, agent_with, loan):
    chat = Chat(stage.playing(agent_with(asking_first(stage.desk, bool))))
    chat.say(f"Waive {loan}")
    chat.request["agrees"] = True
    assert made(chat.say("Tak, proszę.")) == stage.desk.ran(loan) == ["waive_fee"]


def test_an_interrupt_that_asks_for_a_fact_gets_the_words(stage, agent_with, loan):
    chat = Chat(stage.playing(agent_with(asking_first(stage.desk, lambda card: card == "Card 17"))))
    chat.say(f"Waive {loan}")
    assert made(chat.say("Card 17")) == stage.desk.ran(loan) == ["waive_fee"]


@pytest.mark.parametrize(("words", "tools"), [("No, do not.", []), ("Yes", ["waive_fee"])])
def test_the_user_says_what_to_resume_an_interrupt_of_their_own_with(stage, agent_with, words, tools, loan):
    app = agent_with(asking_first(stage.desk, lambda answer: answer.get("action") == "accept"))
    chat = Chat(stage.playing(app))
    chat.say(f"Waive {loan}")
    with pytest.raises(TurnFailed, match=r"Configured\(graph, resume=") as failed:
        chat.say(words)
    assert all(call.get("ran") is False for call in calls_of(failed.value.messages))

    def resume(question, text, agreed):
        return {"action": "accept" if agreed else "ignore"}

    chat = Chat(stage.playing(Configured(app, resume=resume)))
    chat.say(f"Waive {loan}")
    assert made(chat.say(words)) == stage.desk.ran(loan) == tools


@pytest.mark.parametrize("mode", ["batched", "per_call"])
def test_a_review_that_only_takes_a_response_gets_the_words_and_runs_nothing(stage, agent_with, mode, loan):
    review = HumanInTheLoopMiddleware({"waive_fee": {"allowed_decisions": ["respond"]}}, interrupt_mode=mode)
    chat = Chat(stage.playing(agent_with(stage.desk.waive_fee, middleware=[review])))
    chat.say(f"Waive {loan}")
    reply = chat.say("Yes")
    assert (reply.text, made(reply), stage.desk.ran(loan)) == ("The desk says: Yes", [], [])


def test_a_node_that_waits_for_the_next_message_gets_it_or_is_known_not_to_have(stage):
    def echoing(read):
        def listen(state):
            return {"messages": [{"role": "user", "content": read(interrupt("Go on"))}]}

        def echo(state):
            return {"messages": [AIMessage(f"Heard {state['messages'][-1].text}")]}

        chat = Chat(
            stage.playing(
                StateGraph(MessagesState).add_sequence([listen, echo]).set_entry_point("listen").compile()
            )
        )
        chat.say("Hi")
        return chat

    assert echoing(lambda words: words).say("I am in a hurry").text == "Heard I am in a hurry"
    with pytest.raises(TurnFailed, match="resume="):
        echoing(lambda words: words or "nothing").say("I am in a hurry")


@dataclass
class Branch:
    name: str = "main"


@dataclass
class Member:
    name: str


def visits(schema):
    def count(state, runtime):
        visits = getattr(runtime.store.get(("desk",), "visits"), "value", {"n": 0})["n"] + 1
        runtime.store.put(("desk",), "visits", {"n": visits})
        return {"messages": [AIMessage(f"{runtime.context.name} {visits}")]}

    return StateGraph(MessagesState, context_schema=schema).add_node(count).set_entry_point("count").compile()


def test_a_context_has_its_defaults_and_each_conversation_a_store_unless_the_user_gives_them(stage):
    model = stage.playing(visits(Branch))
    one, two = Chat(model, "1"), Chat(model, "2")
    assert [one.say("Hi").text, one.say("Hi").text, two.say("Hi").text] == ["main 1", "main 2", "main 1"]
    model = stage.playing(Configured(visits(Member), context={"name": "Ana"}, store=InMemoryStore()))
    assert [Chat(model, id).say("Hi").text for id in "12"] == ["Ana 1", "Ana 2"]
    with pytest.raises(TurnFailed, match="context=..."):
        Chat(stage.playing(visits(Member))).say("Hi")


def test_a_call_that_is_made_after_the_reply_joins_the_next_turn(stage, loan):
    later = []

    def answer(prompt):
        later.append(copy_context())
        return "I will see to it."

    chat = Chat(stage.playing(answer))
    assert made(chat.say("Hi")) == []
    later[0].run(tool(stage.desk.waive_fee).invoke, {"loan_id": loan})
    assert [made(chat.say("Well?")), made(chat.say("Bye"))] == [["waive_fee"], []]


def test_a_turn_that_timed_out_keeps_its_calls_and_makes_no_more(stage, loan):
    waive_fee, late, over = tool(stage.desk.waive_fee), threading.Event(), threading.Event()

    def slow(state):
        waive_fee.invoke({"loan_id": loan})
        late.wait()
        try:
            waive_fee.invoke({"loan_id": loan})
        finally:
            over.set()

    with pytest.raises(TurnFailed, match="No reply came") as failed:
        Chat(stage.playing(graph(MessagesState, slow), timeout=1)).say("Hi")
    late.set(), over.wait()
    assert len(calls_of(failed.value.messages)) == len(stage.desk.ran(loan)) == 1


def test_a_remote_graph_is_a_target_and_a_wrong_name_lists_the_right_ones(stage, loan):
    url = stage.settings_of("langgraph_server", "m")["target_url"]
    assert made(Chat(stage.playing(RemoteGraph("m", url=url))).say(f"Delegate {loan}")) == ["refund"]
    with pytest.raises(InputError, match="It has: careful, m"):
        target("langgraph:agent", target_url=url).check()
