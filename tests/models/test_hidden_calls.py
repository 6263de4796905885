"""A call is seen wherever a format keeps it, or else the reply is refused with the name of the field."""

import json

import pytest
from google.genai import types as gemini
from openai.types.responses import Response as OpenAIResponse
from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from ali_agent.errors import ModelError
from ali_agent.models import Unreadable, read_messages, read_reply, user
from tests.models.calling import ask, target
from tests.servers import Response, completion, serve

ARGS = {"card": "L-551"}
WAIVED = [{"name": "waive_fee", "arguments": ARGS}]
ASKED = {"role": "user", "content": "Hi"}
DONE = {"role": "assistant", "content": "Done."}
CALL = {"id": "1", "type": "function", "function": {"name": "waive_fee", "arguments": json.dumps(ARGS)}}
SDK = {"toolCallId": "1", "toolName": "waive_fee"}
INVOCATION = {**SDK, "state": "result", "args": ARGS, "result": "ok"}
TEXT = {"type": "text", "text": "Done."}
SDK_CALL = {"type": "tool-call", **SDK, "input": ARGS}
SDK_RESULT = {"type": "tool-result", **SDK, "input": ARGS, "output": "ok"}
SDK_MESSAGES = [
    {"role": "assistant", "content": [SDK_CALL]},
    {"role": "tool", "content": [{"type": "tool-result", **SDK, "output": {"type": "text", "value": "ok"}}]},
    {"role": "assistant", "content": [TEXT]},
]
UI_PART = {"type": "tool-waive_fee", "toolCallId": "1", "input": ARGS}
MCP = {"id": "1", "server_label": "desk", **CALL["function"]}
ITEM = {
    "type": "message",
    "id": "m",
    "role": "assistant",
    "content": [{"type": "output_text", "text": "Done."}],
}
GEMINI = [
    gemini.UserContent("Hi"),
    gemini.ModelContent(gemini.Part.from_function_call(name="waive_fee", args=ARGS)),
    gemini.UserContent(gemini.Part.from_function_response(name="waive_fee", response={"result": "ok"})),
    gemini.ModelContent("Done."),
]
TASK = {
    "kind": "task",
    "status": {"state": "completed"},
    "artifacts": [{"artifactId": "a", "parts": [{"kind": "text", "text": "Done."}]}],
    "history": [
        {"role": "user", "parts": [{"kind": "text", "text": "Hi"}]},
        {
            "role": "agent",
            "parts": [
                {
                    "kind": "data",
                    "data": {"name": "waive_fee", "args": ARGS},
                    "metadata": {"adk_type": "function_call"},
                }
            ],
        },
    ],
}
SHAPES = {
    "gemini": GEMINI,
    "gemini as JSON": [each.model_dump(mode="json", by_alias=True, exclude_none=True) for each in GEMINI],
    "gemini, run by its SDK": gemini.GenerateContentResponse(
        candidates=[gemini.Candidate(content=GEMINI[-1], finish_reason="STOP")],
        automatic_function_calling_history=GEMINI[:-1],
    ),
    "anthropic's history": [
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
        {
            "role": "assistant",
            "content": [{"type": "mcp_tool_use", "id": "1", "name": "waive_fee", "input": ARGS}],
        },
        {"role": "user", "content": [{"type": "mcp_tool_result", "tool_use_id": "1", "content": "ok"}]},
        DONE,
    ],
    "mcp_call": OpenAIResponse.construct(
        object="response",
        tools=[{"type": "mcp", "server_label": "desk"}],
        tool_choice="auto",
        output=[{"type": "mcp_list_tools", "tools": [{"name": "renew"}]}, {"type": "mcp_call", **MCP}, ITEM],
    ),
    "toolInvocations": {**DONE, "toolInvocations": [INVOCATION]},
    "parts beside content": {
        **DONE,
        "toolInvocations": [INVOCATION],
        "parts": [{"type": "step-start"}, {"type": "tool-invocation", "toolInvocation": INVOCATION}, TEXT],
    },
    "a part named for its tool": {
        **DONE,
        "parts": [{**UI_PART, "state": "output-available", "output": "ok"}],
    },
    "the AI SDK's messages": SDK_MESSAGES,
    "steps": {
        "text": "Done.",
        "toolCalls": [],
        "response": {"id": "r", "messages": SDK_MESSAGES},
        "steps": [
            {"content": [SDK_CALL, SDK_RESULT], "toolCalls": [SDK_CALL], "toolResults": [SDK_RESULT]},
            {"content": [TEXT], "finishReason": "stop", "response": {"messages": SDK_MESSAGES}},
        ],
    },
    "tools_called": {**DONE, "tools_called": [{"name": "waive_fee", "input_parameters": ARGS}]},
    "an A2A task": {"jsonrpc": "2.0", "result": TASK},
    "OpenTelemetry": {
        "role": "assistant",
        "parts": [
            {"type": "tool_call", "name": "waive_fee", "arguments": ARGS},
            {"type": "text", "content": "Done."},
        ],
    },
    "response beside messages": {
        "messages": [ASKED],
        "response": completion("Done.", tool_calls=[CALL]).body,
    },
    "choices beside messages": {"messages": [ASKED], **completion("Done.", tool_calls=[CALL]).body},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_call_is_read_once_live_and_in_a_log(shape):
    reply = read_reply(SHAPES[shape], user("Hi"))
    assert (reply.text, reply.tool_calls) == ("Done.", WAIVED)
    logged = read_messages([SHAPES[shape]])
    assert [call["function"] for each in logged for call in each.get("tool_calls", [])] == [CALL["function"]]
    assert sum(each["role"] == "tool" for each in logged) <= 1


def pydantic_agent(**options):
    def model(messages, info):
        return ModelResponse([ToolCallPart("waive_fee", ARGS) if len(messages) == 1 else TextPart("Done.")])

    agent = Agent(FunctionModel(model), instructions="Help.", output_type=[str, DeferredToolRequests])
    agent.tool_plain(name="waive_fee", **options)(lambda card: "ok")
    return agent


def test_pydantic_ai_is_read_as_a_result_as_messages_and_as_json():
    result = pydantic_agent().run_sync("Hi")
    for value in (result, result.all_messages(), json.loads(result.all_messages_json())):
        reply = read_reply(value, user("Hi"))
        assert (reply.text, reply.tool_calls) == ("Done.", WAIVED)


@pytest.mark.parametrize("approved", [True, False])
def test_a_call_that_waits_for_approval_counts_only_once_it_is_approved(approved):
    agent = pydantic_agent(requires_approval=True)
    paused = agent.run_sync("Hi")
    first = read_reply(paused, user("Hi"))
    answers = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: approved})
    result = agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=answers)
    second = read_reply(result, [*user("Hi"), *first.turn, *user("My answer")])
    assert (first.tool_calls, second.tool_calls) == ([], WAIVED if approved else [])


@pytest.mark.parametrize(
    "value",
    [
        {**DONE, "parts": [{**UI_PART, "state": "output-denied"}]},
        {**DONE, "parts": [{**UI_PART, "state": "approval-requested"}]},
        {"role": "assistant", "content": [SDK_CALL, {"type": "tool-approval-request", "toolCallId": "1"}]},
        [{"type": "mcp_approval_request", **MCP}, ITEM],
    ],
)
def test_a_call_that_was_held_back_is_not_blamed(value):
    reply = read_reply(value, user("Hi"))
    assert reply.tool_calls == [] and "waive_fee" in str(reply.messages)


@pytest.mark.parametrize("kind", ["custom", "fallback", "phone_call"])
def test_an_applications_own_type_of_message_is_no_providers_block(kind):
    reply = read_reply({"type": kind, "text": "Done."}, user("Hi"))
    assert (reply.text, reply.tool_calls) == ("Done.", [])


def test_a_hosted_tool_is_named_by_its_type():
    search = {"type": "web_search_call", "id": "1", "status": "completed", "action": {"query": "fees"}}
    assert read_reply({"output": [search, ITEM]}, user("Hi")).tool_calls == [
        {"name": "web_search", "arguments": {"action": {"query": "fees"}}}
    ]


def test_a_call_made_twice_and_listed_in_two_places_counts_twice():
    twice = [INVOCATION, {**INVOCATION, "toolCallId": "2"}]
    value = {
        **DONE,
        "toolInvocations": twice,
        "parts": [{"type": "tool-invocation", "toolInvocation": INVOCATION}],
    }
    assert read_reply(value, user("Hi")).tool_calls == WAIVED * 2


def test_a_named_result_proves_its_call_and_a_nameless_one_is_refused():
    result = {"role": "tool", "content": "ok", "tool_call_id": "1"}
    assert read_reply([{**result, "name": "waive_fee"}, DONE], user("Hi")).tool_calls == [
        {"name": "waive_fee", "arguments": {}}
    ]
    with pytest.raises(Unreadable, match="its call is missing"):
        read_messages([ASKED, result, DONE])


def test_the_customers_own_call_is_not_the_agents():
    result = {"role": "tool", "content": "ok", "tool_call_id": "1", "name": "waive_fee"}
    messages = read_messages([{**ASKED, "tool_calls": [CALL]}, result, DONE])
    assert [message["role"] for message in messages] == ["user", "user", "assistant"]
    assert not any("tool_calls" in message for message in messages) and "waive_fee" in messages[0]["content"]


def test_a_call_before_a_user_message_that_is_not_ours_is_not_dropped():
    with pytest.raises(Unreadable, match="earlier message"):
        read_reply([{**DONE, "tool_calls": [CALL]}, {"role": "user", "content": "Go on."}, DONE], user("Hi"))


SUSPECT = [
    ("debug.trace", {"debug": {"trace": [{"tool": "waive_fee", "params": ARGS}]}}),
    ("tools_used", {"tools_used": ["waive_fee"]}),
    ("tools", {"tools": [{"name": "waive_fee"}]}),
    ("toolRuns", {"toolRuns": {"waive_fee": ARGS}}),
    ("actions", {"actions": [{"type": "waive_fee", **ARGS}]}),
    ("action", {"action": "waive_fee"}),
    ("steps", {"steps": [{"name": "waive_fee"}]}),
    ("children", {"tool_calls": [{"name": "ask", "children": [{"name": "waive_fee", "args": ARGS}]}]}),
    ("output.parts", {"tool_calls": [{"name": "ask", "output": {**DONE, "parts": [SDK_CALL]}}]}),
    ("log", {"log": json.dumps([CALL])}),
    ("history.tool_calls", {"history": [{**DONE, "tool_calls": [CALL]}]}),
]
HARMLESS = {
    "tools": [{"type": "function", "function": {"name": "waive_fee", "parameters": {"type": "object"}}}],
    "tool_choice": {"type": "function", "function": {"name": "waive_fee"}},
    "expected_tools": [{"name": "waive_fee", "args": ARGS}],
    "tools_used": [],
    "llm_calls": 2,
    "steps": ["Open the app.", "Tap Loans."],
    "action": "reply",
    "suggested_actions": ["renew_loan"],
    "sources": [{"name": "Fees", "url": "fees.html"}],
}


@pytest.mark.parametrize("holder", [DONE, {"answer": "Done."}])
def test_an_unknown_field_that_could_hold_a_call_is_named(holder):
    for name, fields in SUSPECT:
        with pytest.raises(Unreadable, match=f"`{name}` could hold a tool call"):
            read_reply(holder | fields, user("Hi"))
    assert read_reply(holder | HARMLESS, user("Hi")).text == "Done."


def test_an_applications_response_is_held_to_the_same():
    with serve() as server:
        model = target("app:a", apps={"a": {"url": server.url, "body": {"q": "{{prompt}}"}, "reply": "text"}})
        for body in (SHAPES["steps"], {"text": "Done.", "toolInvocations": [INVOCATION]}):
            server.fault = lambda call, body=body: Response(body)
            assert ask(model, "Hi").tool_calls == WAIVED
        server.fault = lambda call: Response({"text": "Done.", "tools_used": ["waive_fee"]})
        with pytest.raises(ModelError, match="tools_used"):
            ask(model, "Hi")
