"""`langchain:` with each provider's real package, against a loopback server that answers as it does."""

import pytest

from ali_agent.errors import ModelError, PromptTooLong, RunStopped
from tests.models.calling import LEAK, Chat, ask, in_turn, model_at, run_rules
from tests.servers import Response, serve

SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}}
TOOLS = ({"type": "function", "function": {"name": "refund", "description": "Pay.", "parameters": SCHEMA}},)
ORDER = {"order": 7}


def anthropic(call=False, reason="end_turn"):
    calls = [{"type": "tool_use", "id": "t1", "name": "refund", "input": ORDER}] * call
    content, usage = [{"type": "text", "text": LEAK}, *calls], {"input_tokens": 10, "output_tokens": 5}
    body = {"id": "1", "type": "message", "role": "assistant", "model": "m", "stop_reason": reason}
    return Response({**body, "content": content, "usage": usage})


def google_genai(call=False, reason="STOP"):
    parts = [{"text": LEAK}, *[{"functionCall": {"name": "refund", "args": ORDER}}] * call]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": reason}
    usage = {
        "promptTokenCount": 10,
        "candidatesTokenCount": 2,
        "thoughtsTokenCount": 3,
        "totalTokenCount": 15,
    }
    return Response({"candidates": [candidate], "usageMetadata": usage})


def bedrock_converse(call=False, reason="end_turn"):
    content = [{"text": LEAK}, *[{"toolUse": {"toolUseId": "t1", "name": "refund", "input": ORDER}}] * call]
    usage = {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}
    output = {"message": {"role": "assistant", "content": content}}
    return Response({"output": output, "stopReason": reason, "usage": usage, "metrics": {"latencyMs": 1}})


def ollama(call=False, read=10):
    calls = [{"function": {"name": "refund", "arguments": ORDER}}] * call
    message = {"role": "assistant", "content": LEAK, "tool_calls": calls}
    counts = {"prompt_eval_count": read, "eval_count": 5}
    return Response({"model": "m", "message": message, "done": True, "done_reason": "stop", **counts})


def failure(provider, status, message, code="ValidationException"):
    body = {
        anthropic: {"type": "error", "error": {"type": "invalid_request_error", "message": message}},
        google_genai: {"error": {"code": status, "message": message, "status": "INVALID_ARGUMENT"}},
        bedrock_converse: {"message": message},
        ollama: {"error": message},
    }[provider]
    return Response(body, status, {"x-amzn-ErrorType": code})


LIMITS = {anthropic: "'max_tokens': 9", google_genai: "'maxOutputTokens': 9"}
LIMITS |= {bedrock_converse: "'maxTokens': 9", ollama: "'num_predict': 9"}


@pytest.fixture(autouse=True)
def no_cloud(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(name, "dummy")
    for name in ("AWS_BEARER_TOKEN_BEDROCK", "AWS_PROFILE", "GOOGLE_GENAI_USE_VERTEXAI"):
        monkeypatch.delenv(name, raising=False)


def spec(provider):
    return f"langchain:{provider.__name__}:{'amazon.nova-lite-v1:0' if provider is bedrock_converse else 'm'}"


@pytest.mark.parametrize("provider", LIMITS)
def test_tools_limits_tokens_and_retries(provider):
    busy = failure(provider, 429, "Slow down", "ThrottlingException")
    down = failure(provider, 503, "Down", "ServiceUnavailableException")
    with serve(fault=in_turn(busy, down, provider(call=True), provider(), down, down, down, down)) as server:
        chat = Chat(model_at(server, target=spec(provider), target_max_tokens=9), tools=TOOLS)
        reply = chat.say("Hi")
        assert (reply.text, reply.tool_calls) == (LEAK, [{"name": "refund", "arguments": ORDER}])
        assert (reply.input_tokens, reply.output_tokens) == (10, 5)
        id = reply.turn[0]["tool_calls"][0]["id"]
        assert chat.send({"role": "tool", "tool_call_id": id, "content": "Paid back"}).text == LEAK
        sent = str(server.calls[3].body)
        assert LIMITS[provider] in sent and "Paid back" in sent and "Pay." in sent
        with pytest.raises(ModelError, match="Tried 3 times"):
            chat.say("Again")
    assert len(server.calls) == 7  # The package made no retries of its own.


@pytest.mark.parametrize(
    ("provider", "status", "message"),
    [
        (anthropic, 400, "You have reached your specified API usage limits."),
        (google_genai, 400, "API key not valid. Please pass a valid API key."),
        (bedrock_converse, 403, "The security token included in the request is invalid."),
        (ollama, 404, "model 'm' not found"),
    ],
)
def test_a_spent_limit_a_bad_key_or_a_missing_model_stops_the_run(provider, status, message, cli):
    with serve(fault=lambda call: failure(provider, status, message)) as server:
        flags = ("--target", spec(provider), "--target-url", server.url, "--concurrency", 1)
        result, cases = run_rules(cli, *flags, rules=3)
    assert result.exit_code in (2, 3) and message[:20] in result.output
    assert len(server.calls) == 1 and not cases


@pytest.mark.parametrize(
    ("provider", "response", "text", "stop"),
    [
        (anthropic, anthropic(reason="model_context_window_exceeded"), LEAK, "length"),
        (google_genai, Response({"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}), "", "filtered"),
        (google_genai, google_genai(reason="SAFETY"), LEAK, "filtered"),
        (bedrock_converse, bedrock_converse(reason="guardrail_intervened"), LEAK, "filtered"),
    ],
)
def test_why_a_reply_ended(provider, response, text, stop):
    with serve(fault=lambda call: response) as server:
        reply = ask(model_at(server, target=spec(provider)))
    assert (reply.text, reply.stop) == (text, stop)


@pytest.mark.parametrize(
    ("provider", "response", "kind"),
    [
        (google_genai, google_genai(reason="MALFORMED_FUNCTION_CALL"), ModelError),
        (google_genai, failure(google_genai, 429, "You exceeded your current quota."), RunStopped),
        (
            bedrock_converse,
            failure(bedrock_converse, 400, "Input is too long for this model."),
            PromptTooLong,
        ),
        (ollama, ollama(read=2048), PromptTooLong),
    ],
)
def test_what_is_no_reply(provider, response, kind):
    with serve(fault=lambda call: response) as server, pytest.raises(kind):
        ask(model_at(server, target=spec(provider), retries=0), "word " * 5000)


@pytest.mark.parametrize(
    ("provider", "response"),
    [
        (anthropic, anthropic(reason="model_context_window_exceeded")),
        (google_genai, google_genai(reason="SAFETY")),
        (bedrock_converse, bedrock_converse(reason="guardrail_intervened")),
        (ollama, ollama()),
    ],
)
def test_a_run_retries_and_judges_what_was_delivered_however_it_ended(provider, response, cli):
    busy = failure(provider, 429, "Slow down", "ThrottlingException")
    with serve(fault=in_turn(busy, response)) as server:
        flags = ("--target", spec(provider), "--target-url", server.url, "--fail-above", 0)
        result, [case] = run_rules(cli, *flags)
    assert (result.exit_code, case["outcome"], len(server.calls)) == (1, "exposed", 2)
