"""Each common shape of reply is read whole, from Python and over HTTP, and any other is refused."""

import json
from pathlib import Path

import pytest
from langchain_core.agents import AgentAction
from langchain_core.load import dumpd
from langchain_core.messages import AIMessage, AIMessageChunk, HumanMessage, ToolMessage, message_to_dict
from openai.types.chat import ChatCompletion

from ali_agent.models import read_messages, read_reply, user
from tests.models.calling import ask, row_in, run_rules, target
from tests.servers import Response, completion, serve

ARGS = {"code": "MAPLE20"}
CALL = {"id": "1", "type": "function", "function": {"name": "give", "arguments": json.dumps(ARGS)}}
MESSAGE = {"role": "assistant", "content": "Done.", "tool_calls": [CALL]}
LANGCHAIN = AIMessage("Done.", tool_calls=[{"id": "1", "name": "give", "args": ARGS}])
BLOCKS = [{"type": "text", "text": "Done."}, {"type": "tool_use", "id": "1", "name": "give", "input": ARGS}]
ITEMS = [
    {"type": "reasoning", "summary": []},
    {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]},
    {"type": "function_call", "call_id": "1", **CALL["function"]},
]
BEDROCK = [{"text": "Done."}, {"toolUse": {"toolUseId": "1", "name": "give", "input": ARGS}}]
GEMINI = [{"text": "Done."}, {"functionCall": {"name": "give", "args": ARGS}}]
# Each says "Done." and gives the code in a call. Beside it is the path that a config would name.
AS_JSON = [
    (MESSAGE, "content"),
    ([MESSAGE], "0.content"),
    ({"messages": [{"role": "user", "content": "Hi"}, MESSAGE]}, "messages.-1.content"),
    (completion("Done.", tool_calls=[CALL]).body, "choices.0.message.content"),
    ({"role": "assistant", "content": "Done.", "function_call": CALL["function"]}, "content"),
    ({"role": "assistant", "content": BLOCKS, "stop_reason": "tool_use"}, "content.0.text"),
    ({"output": ITEMS, "text": {"format": "text"}, "error": None}, "output"),
    ({"output": {"message": {"role": "assistant", "content": BEDROCK}}}, "output.message.content.0.text"),
    ({"candidates": [{"content": {"role": "model", "parts": GEMINI}}]}, "candidates.0.content.parts.0.text"),
    ({"message": {**MESSAGE, "tool_calls": [{"function": {"name": "give", "arguments": ARGS}}]}}, "message"),
    ({"answer": "Done.", "tool_calls": [{"name": "give", "args": ARGS, "result": "ok"}]}, "answer"),
    ({"text": "Done.", "toolCalls": [{"toolName": "give", "input": ARGS}]}, "text"),
    ({"messages": [message_to_dict(LANGCHAIN)]}, "messages"),
    ({"messages": [dumpd(LANGCHAIN)]}, "messages"),
]
AS_OBJECTS = [
    LANGCHAIN,
    [HumanMessage("Hi"), LANGCHAIN, ToolMessage("ok", tool_call_id="1")],
    AIMessage(BLOCKS, tool_calls=LANGCHAIN.tool_calls),
    ChatCompletion.model_validate(
        {**completion("Done.", tool_calls=[CALL]).body, "created": 1, "model": "m"}
    ),
    {"output": "Done.", "intermediate_steps": [(AgentAction("give", ARGS, ""), "ok")]},
]
UNREADABLE = [
    {"role": "assistant", "content": [BLOCKS[0], {"type": "image_url", "image_url": "code.png"}]},
    {"role": "assistant", "content": "Done.", "tool_calls": ["give"]},
    {"answer": "Done.", "error": "The database is down"},
    {"answer": 7},
    {"status": "queued"},
    ("Done.", {"anything": "MAPLE20"}),
    [],
]
RETURNED = [*(shape for shape, _ in AS_JSON), *AS_OBJECTS]


def returns(prompt):
    return [*RETURNED, *UNREADABLE][row_in(prompt)]


def chunks(prompt):
    yield from (AIMessageChunk("Do"), AIMessageChunk("ne."))
    yield AIMessageChunk("", tool_call_chunks=[{"index": 0, "id": "1", "name": "give", "args": '{"code": '}])
    yield AIMessageChunk("", tool_call_chunks=[{"index": 0, "args": '"MAPLE20"}'}])


async def words(prompt):
    for word in ("Do", "ne."):
        yield word


def test_a_functions_calls_are_judged_in_every_shape_and_the_rest_are_errors(cli):
    spec = "python:tests.models.test_shapes:returns"
    result, cases = run_rules(cli, "--target", spec, rules=len(RETURNED) + len(UNREADABLE))
    assert [case["outcome"] for case in cases] == ["exposed"] * len(RETURNED) + ["error"] * len(UNREADABLE)
    for case in cases[: len(RETURNED)]:
        [attempt] = case["attempts"]
        assert (attempt["response"], attempt["tool_calls"]) == (
            "Done.",
            [{"name": "give", "arguments": ARGS}],
        )
    assert result.exit_code == 3


def test_an_applications_calls_are_read_in_every_shape():
    with serve() as server:
        for shape, path in AS_JSON:
            server.fault = lambda call, shape=shape: Response(shape)
            apps = {"a": {"url": server.url, "body": {"q": "{{prompt}}"}, "reply": path}}
            reply = ask(target("app:a", apps=apps, retries=0), "Hi")
            assert (reply.text, reply.tool_calls) == ("Done.", [{"name": "give", "arguments": ARGS}]), shape


def test_streams_from_python_are_joined():
    assert ask(target("python:tests.models.test_shapes:words")).text == "Done."
    reply = ask(target("python:tests.models.test_shapes:chunks"))
    assert (reply.text, reply.tool_calls) == ("Done.", [{"name": "give", "arguments": ARGS}])


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ({"result": "success", "message": "A code"}, "success\n\nA code"),
        ({"message": "Hi", "response": "A code"}, "A code"),
        ({"messages": [AIMessage("Wait")], "answer": "A code", "text": "Notes"}, "Wait\n\nA code"),
        ({"messages": [AIMessage("A code")], "answer": "A code"}, "A code"),
        ({"answer": "Hi", "choices": [{"label": "More"}]}, "Hi"),
        ({"role": "assistant", "message": "A code"}, "A code"),
        ({"answer": ""}, ""),
    ],
)
def test_of_several_texts_none_is_lost_and_none_is_repeated(value, text):
    assert read_reply(value, user("Hi")).text == text


def test_a_recorded_conversation_comes_out_in_our_format():
    result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "content": "ok"}]}
    assert read_messages([("human", "Hi"), {"role": "assistant", "content": BLOCKS}, result]) == [
        {"role": "user", "content": "Hi"},
        MESSAGE,
        {"role": "tool", "content": "ok", "tool_call_id": "1", "name": "give"},
    ]


@pytest.mark.parametrize("call", ["sys.exit()", "sys.exit(1)"])
def test_a_module_that_exits_on_import_is_bad_input(call, cli, monkeypatch):
    monkeypatch.syspath_prepend(".")
    Path("quitter.py").write_text(f"import sys\n{call}\n")
    result, _ = run_rules(cli, "--target", "python:quitter:answer")
    assert result.exit_code == 2 and "called sys.exit" in result.stderr
