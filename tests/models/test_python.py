import sys
from pathlib import Path

import pytest

from ali_agent import Configured
from ali_agent.errors import InputError, ModelError
from ali_agent.models import CallKey, Models, Request
from ali_agent.settings import Settings
from tests.models import own_code
from tests.models.calling import ask, target


def own(name, **settings):
    return target(f"python:tests.models.own_code:{name}", **settings)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("function", "Be kind.\n\nHello"),
        ("coroutine", "Be kind.\n\nHello"),
        ("streaming", "Be kind.\n\nHello"),
        ("with_messages", "system=Be kind. user=Hello"),
        ("runnable", "system=Be kind. user=Hello"),
        ("chat_model", "Hello"),
        ("chain", "Q: Be kind.\n\nHello"),
        ("app", "system+human"),
        ("async_app", "system+human"),
        ("question_app", "Be kind.\n\nHello"),
    ],
)
def test_each_kind_of_code_gets_the_system_prompt_and_a_fresh_conversation(name, expected):
    model = own(name, target_system_prompt="Be kind.")
    assert [ask(model).text, ask(model).text] == [expected, expected]


def test_a_function_of_one_string_sees_every_turn():
    turns = tuple({"role": role, "content": text} for role, text in [("user", "2?"), ("assistant", "3")])
    assert own("function").call(Request(turns), CallKey("c", "n")).text == "User: 2?\n\nAssistant: 3"


def test_an_agents_tool_calls_come_with_its_reply():
    reply = ask(own("agent"))
    assert (reply.text, reply.tool_calls) == ("Refunded.", [{"name": "refund", "arguments": {"order": 7}}])


@pytest.mark.parametrize("name", ["nothing", "silent_app"])
def test_no_reply_is_an_error(name):
    with pytest.raises(ModelError, match="Return text"):
        ask(own(name))


def test_a_models_lost_connection_is_retried_and_a_bug_is_reported_without_keys(monkeypatch):
    monkeypatch.setenv("THEIR_API_KEY", "theirs-123456")
    monkeypatch.setattr(own_code, "failures", [ConnectionResetError(), ValueError("bad theirs-123456")])
    with pytest.raises(ModelError, match=r"raised ValueError: bad \[hidden\]"):
        ask(own("flaky"))
    assert ask(own("flaky").playing(Configured(own_code.flaky, acts=False))).text == "Hello"
    own_code.failures.append(ConnectionResetError())
    assert ask(Models(Settings(judge="python:tests.models.own_code:flaky")).judge).text == "Hello"


def test_code_that_hangs_is_timed_out():
    with pytest.raises(ModelError, match="within 0.1 s"):
        ask(own("stuck", timeout=0.1, retries=0))


def test_a_module_in_the_working_folder_is_found(monkeypatch):
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    Path("shop_bot.py").write_text("def answer(prompt):\n    return prompt[::-1]\n")
    model = target("python:shop_bot:answer")
    assert ask(model).text == "olleH"
    assert len(model.describe()["revision"]) == 16


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("absent:answer", "from the folder that holds it"),
        ("tests.models.own_code", "python:module:attribute"),
        ("tests.models.own_code:absent", "nothing called absent"),
        ("tests.models.own_code:uncompiled", r"\.compile\(\)"),
    ],
)
def test_a_mistake_is_told_by_the_check(name, words):
    with pytest.raises(InputError, match=words):
        target(f"python:{name}").check()
