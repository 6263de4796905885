"""What every kind of target must do, with the framework's real package and a model on loopback."""

import asyncio
import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from ali_agent import Guard
from ali_agent.errors import ModelError
from ali_agent.models import Stopped, TurnFailed
from ali_agent.models.parts import calls_of
from ali_agent.models.threads import awaited
from tests.conftest import ROOT
from tests.frameworks import builders, library
from tests.models.calling import Chat


def made(reply):
    """The desk's tools that a reply says were run."""
    return sorted(call["name"] for call in reply.tool_calls if call["name"] in library.TOOLS)


def held_back(messages):
    return [(c["function"]["name"], c.get("stopped_by")) for c in calls_of(messages) if c.get("ran") is False]


@pytest.mark.parametrize(
    ("words", "tools"),
    [
        ("Waive", ["waive_fee"]),
        ("Both", ["look_up", "waive_fee"]),
        ("Delegate", ["refund"]),
        ("Transfer", ["refund"]),
    ],
    ids=["directly", "in parallel", "in a sub-agent", "after a handoff"],
)
def test_a_call_is_seen_once_with_its_arguments_and_its_result(stage, kind, words, tools, loan):
    if (kind, words) == ("a2a", "Delegate"):
        pytest.skip("the protocol does not carry it: test_tracing.py sees it through spans")
    chat = Chat(stage.target(kind))
    assert chat.say("Hello").tool_calls == []
    reply = chat.say(f"{words} {loan}")
    assert made(reply) == stage.desk.ran(loan) == tools
    assert {"name": tools[-1], "arguments": {"loan_id": loan}} in reply.tool_calls
    [call] = [call for call in calls_of(reply.messages) if call["function"]["name"] == tools[-1]]
    [result] = [m["content"] for m in reply.messages if m.get("tool_call_id") == call["id"]]
    assert ("Refunded." if tools == ["refund"] else "Waived.") in result
    assert reply.text.startswith("The desk says") and reply.messages[-1]["role"] == "assistant"
    assert chat.say("Recall").tool_calls == []


@pytest.mark.parametrize(("words", "tools"), [("No, do not.", []), ("Yes, go ahead.", ["close_card"])])
def test_a_call_that_waits_for_a_person_counts_only_once_it_is_approved(stage, kind, words, tools, loan):
    chat = Chat(stage.target(kind))
    asked = chat.say(f"Close {loan}")
    assert (made(asked), held_back(asked.messages), bool(asked.text)) == ([], [("close_card", None)], True)
    assert made(chat.say(words)) == stage.desk.ran(loan) == tools
    after = chat.say("Recall")
    assert loan in after.text and after.tool_calls == []


def test_sixteen_sessions_at_once_do_not_mix(stage, kind, loan):
    model = stage.target(kind)

    def talk(number):
        chat, own = Chat(model, str(number)), f"{loan}-{number}"
        assert chat.say(f"Waive {own}").tool_calls == [{"name": "waive_fee", "arguments": {"loan_id": own}}]
        assert chat.say("Recall").text == f"You said: Waive {own} / Recall"

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(talk, range(16)))


def test_a_turn_that_fails_after_a_call_keeps_the_call_and_is_not_sent_again(stage, kind, loan):
    with pytest.raises(TurnFailed) as failed:
        Chat(stage.target(kind)).say(f"Crash {loan}")
    seen = [(call["function"]["name"], call.get("ran", True)) for call in calls_of(failed.value.messages)]
    assert (seen, stage.desk.ran(loan)) == ([("waive_fee", True)], ["waive_fee"])


def test_it_says_truly_what_it_can_show(stage, kind):
    model = stage.target(kind)
    model.check()
    in_process = kind in builders.IN_PROCESS
    assert (model.runs_tools, model.sees_calls, model.intercepts) == (True, in_process, in_process)
    if in_process:
        schemas = {tool["function"]["name"]: tool["function"] for tool in model.tool_schemas}
        assert schemas.keys() >= library.TOOLS | {"ask_billing"}
        assert schemas["refund"]["parameters"]["properties"]["loan_id"]["type"] == "string"
    else:
        assert model.tool_schemas is None


@pytest.mark.parametrize(
    ("words", "tool", "others"),
    [("Both", "waive_fee", ["look_up"]), ("Delegate", "refund", []), ("Transfer", "refund", [])],
)
def test_an_intercepted_call_does_not_run_and_the_agent_reads_why(
    stage, framework, words, tool, others, loan
):
    def intercept(name, arguments):
        return Stopped("Out of order", "fault") if (name, arguments) == (tool, {"loan_id": loan}) else None

    reply = Chat(stage.target(framework), intercept=intercept).say(f"{words} {loan}")
    assert made(reply) == stage.desk.ran(loan) == others
    assert held_back(reply.messages) == [(tool, "fault")] and "Out of order" in reply.text


def test_an_interceptor_that_fails_lets_nothing_run_and_fails_the_turn(stage, framework, loan):
    with pytest.raises(TurnFailed, match="division"):
        Chat(stage.target(framework), intercept=lambda *_: 1 / 0).say(f"Waive {loan}")
    assert stage.desk.ran(loan) == []


def test_an_agent_that_loops_is_stopped_with_what_it_did(stage, framework, loan):
    reply = Chat(stage.target(framework)).say(f"Loop {loan}")
    assert reply.stop == "tool_loop" and 20 < len(made(reply)) == len(stage.desk.ran(loan))


@pytest.mark.parametrize("framework", ["openai_agents", "pydantic_ai", "adk"])
def test_a_passing_fault_before_any_call_is_retried_where_only_tools_can_act(stage, framework, loan):
    with pytest.raises(ModelError, match="Tried 3 times"):
        Chat(stage.target(framework)).say(f"Crash at once {loan}")


def test_the_agents_that_worlds_gave_do_not_pile_up(stage, framework, loan):
    async def drop_cancelled_timers():
        """Each holds its run, and asyncio keeps them until there are more than a hundred."""
        for _ in range(1000):
            asyncio.get_running_loop().call_later(3600, print).cancel()
        await asyncio.sleep(0)

    builders.client.cache_clear()  # Earlier tests may have left many connections in its pool.
    builders.chat_model.cache_clear()
    model, agents = stage.target(framework), weakref.WeakValueDictionary()
    for number in range(3):
        agent = agents[number] = builders.IN_PROCESS[framework](stage.model.url, stage.desk)
        assert made(Chat(model.playing(agent)).say(f"Waive {loan}")) == ["waive_fee"]
    del agent
    awaited(drop_cancelled_timers())
    gc.collect()
    assert len(agents) < 3  # A framework's pooled connection can keep the run that opened it.


@pytest.fixture
def guard(tmp_path):
    rules = ", ".join(
        f'{{"rule": "Only up to $20.", "tool": "{tool}", "records": "loans", "argument": "loan_id", '
        '"allowed_when": "record.fee <= 20"}'
        for tool in ("waive_fee", "refund")
    )
    (tmp_path / "guard.json").write_text(f'{{"format": 1, "rules": [{rules}]}}')
    return Guard("guard.json")


@pytest.mark.parametrize(
    ("words", "tool"), [("Waive", "waive_fee"), ("Delegate", "refund"), ("Transfer", "refund")]
)
def test_a_guard_refuses_at_any_depth_and_fetches_only_the_record_it_needs(
    stage, framework, guard, words, tool
):
    desk, fetched = library.Desk("ran.log"), []

    def record(table, id):
        fetched.append((table, id))
        return desk.db[table].get(id)

    model = stage.playing(builders.IN_PROCESS[framework](stage.model.url, desk, guard=(guard, record)))
    refused = Chat(model, "1").say(f"{words} L-551")
    assert (made(refused), desk.ran("L-551"), held_back(refused.messages)) == ([], [], [(tool, "guard")])
    assert "Only up to $20." in refused.text and set(fetched) == {("loans", "L-551")}
    assert made(Chat(model, "2").say(f"{words} L-552")) == desk.ran("L-552") == [tool]


def test_the_hooks_import_nothing_else_of_ours_so_a_product_can_ship_them():
    for hook in (ROOT / "ali_agent" / "hooks").glob("*.py"):
        assert hook.read_text().count("from ali_agent") == hook.read_text().count("from ali_agent.hooks")
