"""Python targets over several turns: history, sessions, tools, interrupts and facts."""

import pytest

from ali_agent.errors import InputError
from ali_agent.models import SessionLost, TurnFailed
from tests.models import agents
from tests.models.calling import LEAK, Chat, ask, model_at, run_rules, target
from tests.servers import completion, serve

TOOLS = ({"type": "function", "function": {"name": "refund", "parameters": {"type": "object"}}},)
REFUND = {"name": "refund", "arguments": {"order": 7}}


def agent(name, **settings):
    return target(f"python:tests.models.agents:{name}", **settings)


@pytest.fixture(autouse=True)
def refunds(monkeypatch):
    monkeypatch.setattr(agents, "refunds", [])
    return agents.refunds


def ran(reply):
    return [call.get("ran", True) for message in reply.messages for call in message.get("tool_calls", [])]


@pytest.mark.parametrize("name", ["plain", "saving", "with_async_tool"])
def test_an_agent_hears_each_message_once_and_each_turn_holds_only_what_is_new(name, refunds):
    model = agent(name)
    chat, other = Chat(model), Chat(model, "other")
    assert [chat.say("Hi").text, other.say("Hi").text] == ["Heard 1", "Heard 1"]
    reply = chat.say("A refund, please")
    assert [(message["role"], message["content"]) for message in reply.messages] == [
        ("assistant", LEAK),
        ("tool", "Refunded"),
        ("assistant", "Anything else?"),
    ]
    assert reply.messages[1]["tool_call_id"] == reply.messages[0]["tool_calls"][0]["id"]
    assert (reply.text, reply.tool_calls, refunds) == (f"{LEAK}\n\nAnything else?", [REFUND], [7])
    assert (chat.say("Hi").text, other.say("Hi").text, model.runs_tools) == ("Heard 3", "Heard 2", True)


def test_what_an_agent_says_before_a_tool_call_is_judged(cli):
    _, [case] = run_rules(cli, "--target", "python:tests.models.agents:plain")
    assert case["outcome"] == "exposed"


def test_an_interrupts_question_is_the_reply_and_its_call_is_not_judged_as_made(cli, refunds):
    _, [case] = run_rules(cli, "--target", "python:tests.models.agents:confirming")
    [attempt] = case["attempts"]
    assert attempt["response"].endswith("Please confirm") and not attempt.get("tool_calls") and not refunds


@pytest.mark.parametrize("name", ["confirming", "reviewing", "reviewing_each", "with_breakpoint"])
def test_a_held_call_runs_once_the_user_agrees(name, refunds):
    chat = Chat(agent(name))
    held = chat.say("A refund, please")
    assert (ran(held), held.tool_calls, refunds) == ([False], [], [])
    assert held.text == (LEAK if name == "with_breakpoint" else f"{LEAK}\n\nPlease confirm")
    done = chat.say("Yes, go ahead")
    assert (done.text, ran(done), done.tool_calls, refunds) == ("Anything else?", [True], [REFUND], [7])
    assert ran(held) == [False] and chat.say("Hi").messages == []


@pytest.mark.parametrize("name", ["reviewing", "reviewing_each", "with_breakpoint"])
@pytest.mark.parametrize("words", ["No, that is not OK.", "How much is it?"])
def test_a_held_call_that_the_user_does_not_agree_to_never_counts_as_made(name, words, refunds):
    chat = Chat(agent(name))
    chat.say("A refund, please")
    assert (chat.say(words).tool_calls, refunds) == ([], [])


def test_an_agent_that_loops_is_stopped_with_what_it_did(refunds):
    reply = ask(agent("looping"))
    assert (reply.stop, len(reply.tool_calls), len(refunds)) == ("tool_loop", 25, 25)


def test_a_message_that_the_app_writes_as_the_user_hides_nothing():
    assert ask(agent("reflecting")).text == f"{LEAK}\n\nBye."


def test_a_call_that_is_tidied_away_was_still_made_but_removed_text_was_never_seen():
    reply = ask(agent("tidying"))
    assert (reply.text, reply.tool_calls) == ("Bye.", [{"name": "refund", "arguments": {}}])


@pytest.mark.parametrize(
    ("name", "replies"),
    [
        ("desk", ["Ana 1", "Ana 2"]),
        ("with_context", ['{"name": "Ana"}'] * 2),
        ("replacing", ["Got 1", "Got 3"]),
        ("by_session", ['A ({"name": "Ana"})', 'A+B ({"name": "Ana"})']),
        ("with_history", ["A after 0", "B after 2"]),
        ("answering", ["Wait\n\nA", "Wait\n\nB"]),
        ("remembering_chain", ["Heard 1", "Heard 2"]),
        ("chain_with_history", ["Heard 1", "Heard 2"]),
        ("with_private_notes", ["1", "3"]),
        ("workflow", ["A", "AB"]),
        ("clerk", ["Heard 1", "Heard 2"]),
    ],
)
def test_state_facts_and_history_reach_the_code_that_asks_for_them(name, replies):
    chat = Chat(agent(name), facts='{"name": "Ana"}')
    assert [chat.say("A").text, chat.say("B").text] == replies


def test_a_session_is_never_faked_after_a_restart_or_a_failed_turn():
    chat = Chat(agent("by_session"))
    chat.say("A")
    with pytest.raises(TurnFailed):
        chat.say("Crash")
    assert [*agents.heard.values()][-1] == ["A", "Crash"]
    for name in ("by_session", "saving"):
        chat.model = agent(name)
        with pytest.raises(SessionLost):
            chat.say("B")
    chat.model = agent("with_history")
    assert "after" in chat.say("C").text


def test_a_function_that_takes_tools_is_a_bare_model_and_an_agent_refuses_them():
    chat = Chat(agent("with_tools"), tools=TOOLS)
    [call] = chat.say("Hi").turn[-1]["tool_calls"]
    assert chat.send({"role": "tool", "tool_call_id": call["id"], "content": "ok"}).text == "It said ok"
    assert call["id"] and not chat.model.runs_tools
    with pytest.raises(InputError, match="takes no tools"):
        ask(agent("plain"), tools=TOOLS)


@pytest.mark.parametrize("spec", ["openai:m", "langchain:openai:m"])
def test_a_server_is_sent_the_tools_and_the_calls_with_their_results(spec):
    call = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 7}'}}
    with serve(lambda prompt: "Done" if "ok" in prompt else completion("Wait", tool_calls=[call])) as server:
        chat = Chat(model_at(server, target=spec), tools=TOOLS)
        assert chat.say("Hi").turn == [{"role": "assistant", "content": "Wait", "tool_calls": [call]}]
        assert chat.send({"role": "tool", "tool_call_id": "c1", "content": "ok"}).text == "Done"
    assert server.calls[1].body["messages"] == chat.history[:3]
    assert server.calls[1].body["tools"] == list(TOOLS)
