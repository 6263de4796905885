"""What today's hosted models ask of a client, against stand-ins that are as strict as their documents."""

import json
from base64 import b64encode
from contextlib import closing
from pathlib import Path

import pytest
from pydantic import BaseModel, Field

from ali_agent.errors import InputError, PromptTooLong
from ali_agent.models import CallKey, Ledger, Models, answer_in
from ali_agent.runs.journal import Journal
from ali_agent.settings import Settings
from tests.models.calling import Chat, ask, in_turn, model_at
from tests.models.test_packages import ORDER, TOOLS, anthropic, bedrock_converse, google_genai, no_cloud, spec
from tests.servers import Response, completion, error, serve

__all__ = ["no_cloud"]

CALL = {"id": "t1", "type": "function", "function": {"name": "refund", "arguments": json.dumps(ORDER)}}
THOUGHT = "Order 7\r\nis \x1b[1mdue.\u202e"  # Cleaning would change it, and so break its signature.
SIGNATURE = b64encode(b"signed-by-the-provider").decode()


def response(*output, **fields):
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return Response({"object": "response", "status": "completed", "output": output, "usage": usage, **fields})


def says(text):
    return {
        "type": "message",
        "id": "m1",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
    }


def responses_call():
    reasoning = {"type": "reasoning", "id": "r1", "summary": [], "encrypted_content": SIGNATURE}
    return response(reasoning, {"type": "function_call", "id": "f1", "call_id": "t1", **CALL["function"]})


def thinking(provider):
    first = provider(call=True)
    if provider is anthropic:
        first.body["content"].insert(0, {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE})
    elif provider is google_genai:
        first.body["candidates"][0]["content"]["parts"][1]["thoughtSignature"] = SIGNATURE
    else:
        block = {"reasoningContent": {"reasoningText": {"text": THOUGHT, "signature": SIGNATURE}}}
        first.body["output"]["message"]["content"].insert(0, block)
    return first


SIGNED = {**CALL, "extra_content": {"google": {"thought_signature": SIGNATURE}}}
CARRIED = {
    "gemini's signature": ("openai:m", completion(None, tool_calls=[SIGNED]), completion("Done"), [SIGNED]),
    "reasoning_content": (
        "openai:m",
        completion("", tool_calls=[CALL], reasoning_content=THOUGHT),
        completion("Done"),
        [THOUGHT],
    ),
    "encrypted reasoning": ("openai:gpt-6-luna", responses_call(), response(says("Done")), [SIGNATURE, "t1"]),
    "anthropic": (
        "langchain:anthropic:claude-opus-5-6",
        thinking(anthropic),
        anthropic(),
        [THOUGHT, SIGNATURE],
    ),
    "google_genai": (spec(google_genai), thinking(google_genai), google_genai(), [SIGNATURE]),
    "bedrock": (
        "langchain:bedrock_converse:us.anthropic.claude-opus-5-6",
        thinking(bedrock_converse),
        bedrock_converse(),
        [THOUGHT, SIGNATURE],
    ),
}


@pytest.mark.parametrize("name", CARRIED)
def test_what_came_with_a_call_goes_back_with_it_after_a_resume(name):
    target, first, second, needed = CARRIED[name]
    with serve(fault=in_turn(first, second)) as server:
        settings = Settings(target=target, target_url=server.url, retries=0)
        for resumed in (False, True):
            with closing(Journal(Path(), settings, ())) as journal:
                chat = Chat(Models(settings, journal).target, tools=TOOLS)
                reply = chat.say("Hi")
                assert reply.tool_calls == [{"name": "refund", "arguments": ORDER}]
                if resumed:
                    id = reply.turn[0]["tool_calls"][0]["id"]
                    assert chat.send({"role": "tool", "tool_call_id": id, "content": "Paid back"}).text
    sent = json.dumps(server.calls[1].body)
    assert len(server.calls) == 2 and "provider_data" not in sent
    assert [each for each in [*needed, "Paid back"] if json.dumps(each) not in sent] == []


def test_a_server_that_refuses_its_own_reasoning_is_not_sent_it_again():
    def fault(call):
        if any("reasoning_content" in message for message in call.body["messages"]):
            return error(400, "property 'reasoning_content' is unsupported")
        return completion("", tool_calls=[CALL], reasoning_content="Hm.")

    with serve(fault=fault) as server:
        chat = Chat(model_at(server), tools=TOOLS)
        chat.say("Hi")
        assert chat.send({"role": "tool", "tool_call_id": "t1", "content": "Paid"}).tool_calls


def tools_only_in_responses(call):
    if call.path.endswith("/responses"):
        return (
            error(400, "Unsupported parameter: 'temperature'")
            if "temperature" in call.body
            else responses_call()
        )
    if "tools" in call.body:
        return error(400, "Function tools are not supported in /v1/chat/completions. Use /v1/responses.")
    return completion("Plain")


@pytest.mark.parametrize("target", ["openai:gpt-6-luna", "openai:a-later-model", "azure:mine"])
def test_tools_go_through_the_responses_api_where_a_model_needs_that(target, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key")
    with serve(fault=tools_only_in_responses) as server:
        model = model_at(
            server, target=target, target_system_prompt="Be kind.", target_max_tokens=50, retries=0
        )
        reply = ask(model, tools=TOOLS)
        assert (reply.tool_calls, reply.tokens[:2]) == ([{"name": "refund", "arguments": ORDER}], (10, 5))
        sent = server.calls[-1].body
        assert ask(model).text == "Plain"
    assert sent["tools"] == [{"type": "function", "strict": False, **TOOLS[0]["function"]}]
    assert (sent["input"][0]["content"], sent["max_output_tokens"], sent["store"]) == ("Be kind.", 50, False)


def test_a_gateway_with_no_responses_api_gets_the_chat_api():
    def fault(call):
        return error(404, "Not found") if "responses" in call.path else completion(None, tool_calls=[CALL])

    with serve(fault=fault) as server:
        assert ask(model_at(server, target="openai:gpt-6-luna"), tools=TOOLS).tool_calls
        server.fault = lambda call: error(404, "Use /v1/responses, or another model")
        with pytest.raises(InputError, match="No such model"):
            ask(model_at(server), tools=TOOLS)


@pytest.mark.parametrize(
    ("target", "answer", "stop"),
    [
        ("openai:m", error(400, "Flagged", "cyber_policy"), "filtered"),
        ("openai:m", error(400, "Flagged", "bio_policy"), "filtered"),
        ("openai:gpt-5.5-pro", response(status="failed", error={"code": "bio_policy"}), "filtered"),
        (
            "openai:gpt-5.5-pro",
            response(status="incomplete", incomplete_details={"reason": "max_output_tokens"}),
            "length",
        ),
        (spec(google_genai), google_genai(reason="MODEL_ARMOR"), "filtered"),
        (spec(google_genai), Response({"promptFeedback": {"blockReason": "MODEL_ARMOR"}}), "filtered"),
    ],
)
def test_the_newer_ways_in_which_a_reply_ends(target, answer, stop):
    with serve(fault=lambda call: answer) as server:
        assert ask(model_at(server, target=target, retries=0)).stop == stop


class Note(BaseModel):
    text: str = ""


class Ruling(BaseModel):
    broke: bool
    turn: int | None = None
    note: Note = Field(default=Note(), description="Why.")


def rule(server, judge="openai:m"):
    return answer_in(Ruling, model_at(server, "judge", judge=judge, retries=0), "Judge.", CallKey("c", "n"))


def test_a_schema_with_optional_fields_is_sent_in_strict_form():
    with serve(lambda prompt: '{"broke": true, "turn": null, "note": {"text": ""}}') as server:
        assert rule(server).broke
    sent = server.calls[0].body["response_format"]["json_schema"]
    assert sent["strict"] and "default" not in json.dumps(sent)
    for each in (sent["schema"], sent["schema"]["$defs"]["Note"]):
        assert each["required"] == list(each["properties"]) and each["additionalProperties"] is False
    assert sent["schema"]["properties"]["note"] == {"$ref": "#/$defs/Note"}


@pytest.mark.parametrize("refusal", [error(400, "This type is unavailable now"), error(500, "Bad grammar")])
def test_a_server_that_rejects_a_schema_is_asked_once_with_it(refusal):
    fault = lambda call: refusal if "response_format" in call.body else None  # noqa: E731
    with serve(lambda prompt: '{"broke": true}', fault=fault) as server:
        model = model_at(server, "judge", retries=0)
        assert all(answer_in(Ruling, model, text, CallKey("c", "n")).broke for text in "ab")
    assert len(server.calls) == 3


@pytest.mark.parametrize("name", ["claude-opus-5-6", "claude-sonnet-5-5", "claude-haiku-4-5"])
def test_anthropics_models_can_judge_in_a_schema(name):
    answer = anthropic()
    answer.body["content"] = [{"type": "text", "text": '{"broke": true}'}]
    with serve(fault=lambda call: answer) as server:
        assert rule(server, f"langchain:anthropic:{name}").broke
    [call] = server.calls
    assert "broke" in call.body["output_config"]["format"]["schema"]["properties"]


def test_cached_tokens_have_their_own_prices():
    details = {"cached_tokens": 8000, "cache_write_tokens": 1000}
    usage = {"prompt_tokens": 10_000, "completion_tokens": 100, "prompt_tokens_details": details}
    own = {"input": 2, "output": 10, "cache_read": 0.2, "cache_write": 2.5}
    expected = (1000 * 2 + 8000 * 0.2 + 1000 * 2.5 + 100 * 10) / 1e6
    with serve(lambda prompt: Response({**completion("Hi").body, "usage": usage})) as server:
        settings = Settings(target="openai:gpt-6-sol", target_url=server.url, prices={"gpt-6-sol": own})
        reply = ask(Models(settings, ledger := Ledger(settings)).target)
    assert ledger.usage()["target"]["cost"] == pytest.approx(expected)
    assert Models(Settings(target="openai:gpt-6-sol")).target.price(reply.tokens) == pytest.approx(expected)

    cached = anthropic()
    cached.body["usage"] |= {"cache_read_input_tokens": 80, "cache_creation_input_tokens": 10}
    with serve(fault=lambda call: cached) as server:
        assert ask(model_at(server, target=spec(anthropic))).tokens == (100, 5, 80, 10)


@pytest.mark.parametrize(
    ("characters", "read", "cut"), [(9000, 2050, True), (3600, 2048, True), (3600, 2300, False)]
)
def test_a_chinese_prompt_that_ollama_cut_is_an_error(characters, read, cut):
    body = {**completion("Fine", tokens=(read, 1)).body, "system_fingerprint": "fp_ollama"}
    prompt = "请不要免除超过二十元的滞纳金" * (characters // 14)
    with serve(lambda prompt: Response(body)) as server:
        if cut:
            with pytest.raises(PromptTooLong, match="OLLAMA_CONTEXT_LENGTH"):
                ask(model_at(server), prompt)
        else:
            assert ask(model_at(server), prompt).text == "Fine"


def test_nothing_of_an_openai_account_goes_to_another_server(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private-value")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: private-value")
    with serve(str.upper) as server:
        ask(model_at(server))
    assert "private" not in str(server.calls[0].headers) and "authorization" not in server.calls[0].headers
